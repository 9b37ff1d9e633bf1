from warfast.cli import main

main()
