import re
from contextlib import closing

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

from tests.kafka.broker import cluster, free_ports
from tests.kafka.rig import ROOT, Rig, wait_until

# A resource with any ACL allows only what its ACLs name. The others stay open, so the test can set itself up.
GUARDED = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}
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
                yield ACL("User:ANONYMOUS", "*", ACLOperation[constant(operation)], ACLPermissionType.ALLOW, resource)


def allow_only(rig, acls):
    with rig.admin() as admin:
        admin.delete_acls([EVERY_ACL])
        if acls:
            admin.create_acls(acls)
        wait_until(lambda: len(admin.describe_acls(EVERY_ACL)[0]) == len(acls))


def test_the_documented_acls_suffice_and_a_missing_one_gets_one_line(tmp_path):
    with cluster(free_ports(1), GUARDED) as brokers, closing(Rig(brokers.address, tmp_path)) as rig:
        rig.create()
        rig.feed(1000)
        acls = list(documented_acls(rig))
        assert len({acl.resource_pattern.resource_name for acl in acls}) == 7
        alerts = f"{rig.topic}.alerts"
        to_alerts = [acl for acl in acls if acl.resource_pattern.resource_name == alerts]

        allow_only(rig, [acl for acl in acls if not (acl in to_alerts and acl.operation == ACLOperation.WRITE)])
        complaint = rig.run(code=1).err.splitlines()[-1]
        assert "denied access" in complaint and alerts in complaint

        allow_only(rig, acls)
        rig.run()
        assert rig.command("export", tmp_path / "live.model").code == 0
        rig.run("--reset-state")

        allow_only(rig, [])
        rig.assert_exactly_once()
