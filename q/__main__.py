import sys

if __package__:
    from q.cli import main
else:  # shell/run.sh runs this file with -S, so no directory of packages is on the path yet
    sys.path.append(__file__.rsplit("/", 2)[0])
    from q.cli import main

    sys.path.pop()

main()
