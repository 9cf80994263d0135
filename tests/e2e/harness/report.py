"""Reads what earshot report writes."""

import base64
import json
import re
from pathlib import Path

INDEX_START = '<script type="application/json" id="report">'


def data_of(path):
    """All that follows the page itself."""
    text = Path(path).read_text()
    return text[text.rindex(INDEX_START):]


def index_of(path):
    return json.loads(data_of(path).removeprefix(INDEX_START).split("</script>")[0])


def bytes_of(path, numbers):
    blocks = dict(re.findall(r'id="block-(\d+)">([^<]*)\.</script>', data_of(path)))
    return b"".join(base64.b64decode(blocks[str(number)], validate=True) for number in numbers)
