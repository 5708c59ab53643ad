#!/usr/bin/env python3
"""How often `find_tools` has the right tool among its first five, over the five real servers.

    bench/find_tools.py BINARY REQUESTS.tsv...
"""

import json
import os
import sys
from pathlib import Path

from common import TOOLS, go_offline, scratch_home
from servers import Client, write_master


def main(binary: str, files: list[str]) -> None:
    with scratch_home(TOOLS) as home:
        write_master(home)
        client = Client(home, [binary, "serve"])
        client.open("roots", "sampling", "elicitation")
        for file in files:
            requests = [line.split("\t") for line in Path(file).read_text().splitlines() if not line.startswith("#")]
            hits = 0
            for tool, query in requests:
                answer = client.request("tools/call", {"name": "find_tools", "arguments": {"query": query}})
                found = [each["tool"] for each in json.loads(answer["content"][0]["text"])["found"]]
                hits += tool in found[:5]
                if tool not in found[:5]:
                    print(f"  missed {tool}: {query}")
            print(f"{file}: {hits} of {len(requests)}")
        client.close()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    go_offline()
    main(os.path.abspath(sys.argv[1]), sys.argv[2:])
