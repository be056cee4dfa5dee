from anyjit._command import main

raise SystemExit(main())
