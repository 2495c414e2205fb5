"""python -m glmkit port LESSON"""

from glmkit.porting.command import main

raise SystemExit(main())
