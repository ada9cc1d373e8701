"""`python -m mlpcore`."""

import sys

from mlpcore.cli import main

sys.exit(main())
