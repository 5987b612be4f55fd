"""`python -m whist_env` is the `whist` command."""

from whist_env.cli.app import main

if __name__ == "__main__":
    main()
