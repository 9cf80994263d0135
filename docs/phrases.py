"""Counts the distinct two-word phrases in a folder that a web server lists. It is slow in two common ways.

python3 -m http.server --protocol HTTP/1.1 -b 127.0.0.1 -d /usr/share/common-licenses 49901 &
python3 phrases.py 49901
"""

import re
import sys
from http.client import HTTPConnection
from itertools import pairwise

server = HTTPConnection("127.0.0.1", int(sys.argv[1]))


def fetch(path: str) -> str:
    server.request("GET", "/" + path)
    return server.getresponse().read().decode()


def count_distinct(phrases: list[tuple[str, str]]) -> int:
    seen = []
    for phrase in phrases:
        if phrase not in seen:
            seen.append(phrase)
    return len(seen)


texts = [fetch(name) for name in re.findall(r'href="(.*?)"', fetch(""))]
print(count_distinct(list(pairwise(" ".join(texts).split()))))
