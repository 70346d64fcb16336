"""The ACLs that the docs list, and the means to set them."""

import re

from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
)

from tests.kafka.rig import ROOT, wait_until
from tests.kafka.secured import USER

ANY_RESOURCE = ResourcePatternFilter(ResourceType.ANY, None, ACLResourcePatternType.ANY)
EVERY_ACL = ACLFilter(None, None, ACLOperation.ANY, ACLPermissionType.ANY, ANY_RESOURCE)


def documented_acls(rig):
    def constant(words):
        return re.sub(r"(?<=[a-z]) ?(?=[A-Z])", "_", words).upper()

    rows = re.findall(
        r"^\| (Topic|Group|Transactional ID) \| (.*) \| (.*) \|$", (ROOT / "docs/kafka.md").read_text(), re.M
    )
    for kind, names, operations in rows:
        match = ACLResourcePatternType.PREFIXED if "prefix" in names else ACLResourcePatternType.LITERAL
        for name in re.findall("`(.*?)`", names):
            resource = ResourcePattern(ResourceType[constant(kind)], name.replace("T", rig.topic), match)
            for operation in operations.split(", "):
                yield ACL(f"User:{USER}", "*", ACLOperation[constant(operation)], ACLPermissionType.ALLOW, resource)


def allow_only(rig, acls):
    with rig.admin() as admin:
        admin.delete_acls([EVERY_ACL])
        if acls:
            admin.create_acls(acls)
        wait_until(lambda: len(admin.describe_acls(EVERY_ACL)[0]) == len(acls))
