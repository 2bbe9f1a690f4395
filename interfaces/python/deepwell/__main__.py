from .programs import main

main()
