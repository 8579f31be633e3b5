#!/usr/bin/env python3
from irp_site.console import main

if __name__ == "__main__":
    main()
