"""Hands DSH a task in the current directory, with only the standard library.

    python ask.py "Summarise README.md"
"""

import http.client
import json
import os
import sys
from pathlib import Path
from urllib.parse import urlsplit


def request(url, method="GET", body=None, headers=None):
    # Unlike urllib, http.client never goes through a proxy.
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=90)
    connection.request(method, parts.path, body, headers or {})
    return connection.getresponse()


def find_bridge():
    """Returns the URL and the token of the DSH that is running."""
    home = Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser()
    try:
        endpoint = json.loads((home / "dsh-rpc" / "endpoint.json").read_bytes())
        # The file outlives DSH, and another program may have the port by now.
        if json.load(request(endpoint["url"] + "/status"))["pid"] == endpoint["pid"]:
            return endpoint["url"], Path(endpoint["tokenFile"]).read_text("utf-8-sig").strip()
    except (OSError, ValueError, KeyError, http.client.HTTPException):
        pass
    sys.exit(f"No DSH with the dsh-rpc-agent plugin is running on {home}. Start it, or set DSH_HOME.")


def ask(text):
    """Shows each tool call on stderr, and returns the task's result."""
    url, token = find_bridge()
    params = {"text": text, "cwd": os.getcwd(), "until": "settled", "denyApprovals": True}
    body = json.dumps({**params, "frames": "task", "events": ["tool"]})
    headers = {"Authorization": f"Bearer {token}", "X-DSH-RPC-Client": "python-example"}
    for line in map(json.loads, request(url + "/stream", "POST", body, headers)):
        if "error" in line:
            sys.exit(line["error"]["message"])
        if line["type"] == "result":
            return line
        if line["type"] == "progress" and line["frame"]["type"] == "tool":
            print(line["frame"]["name"], line["frame"]["detail"], sep="  ", file=sys.stderr)
    sys.exit("The connection broke. The task may go on: see `dsh-rpc tasks list`.")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    result = ask(" ".join(sys.argv[1:]))
    print(result["finalText"])
    refused = len(result.get("refusals", []))
    print(f"{result['status']} in {result['directory']}, {refused} tool calls refused", file=sys.stderr)
    sys.exit(0 if result["status"] == "completed" and not refused else 1)
