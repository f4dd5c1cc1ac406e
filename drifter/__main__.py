from drifter.cli.main import main

raise SystemExit(main())
