from stream.cli.app import main

main()
