from caselight.cli.app import main

main()
