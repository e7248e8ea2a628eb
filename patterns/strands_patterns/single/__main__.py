from .minimal import main

main()
