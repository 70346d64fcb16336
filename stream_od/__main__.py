from stream_od.cli import main

main()
