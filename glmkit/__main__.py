"""python -m glmkit port LESSON"""

from glmkit.porting.command import main

if __name__ == "__main__":
    raise SystemExit(main())
