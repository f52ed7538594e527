"""`python -m logatome`."""

from logatome.cli import main

if __name__ == "__main__":
    main()
