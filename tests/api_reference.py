"""Prints docs/api.md from the .proto files. A test checks that the two agree."""

import re
import sys
from pathlib import Path

PROTO = Path(__file__).resolve().parents[1] / "proto/somkit/v1"
INTRODUCTION = """# API reference

`./dev format` makes this page from `proto/somkit/v1`. The server has reflection, so a row is easy to type:

```sh
grpcurl -plaintext -d '{"model": "iris", "rows": {"dense": {"doubles": [5.1, 3.5, 1.4, 0.2]}}}' \\
  127.0.0.1:7411 somkit.v1.InferenceService/Classify
```

[example.rb](../client/ruby/example.rb) trains and classifies from Ruby. A token goes in the header
`authorization: Bearer TOKEN`. Whatever can be large has a streaming call, so the default limit of
4 MiB on a client's messages is enough. Errors have the usual gRPC status codes, and a message for
the user."""
DECLARATION = re.compile(r"((?:^ *//.*\n)*)^ *(\S.*?) ?(?:\{\}?|;)$", re.MULTILINE)
HEADS = {"service": "Call | Request | Response", "message": "Field | Type", "enum": "Value"}


def linked(kind):
    return re.sub(r"(?<![\w.])[A-Z]\w+", lambda name: f"[{name[0]}](#{name[0].lower()})", kind)


def lines():
    yield INTRODUCTION
    for file in ("services", "table", "spec", "resources"):
        for comment, declared in DECLARATION.findall((PROTO / f"{file}.proto").read_text()):
            about = " ".join(comment.replace("//", "").split())
            word, _, rest = declared.partition(" ")
            if word in ("syntax", "package", "import"):
                continue
            assert about, f"{declared} has no comment"
            if word in HEADS:
                head = f"| {HEADS[word]} | Meaning |"
                yield f"\n## {rest}\n\n{about}\n\n{head}\n{'|---' * (head.count('|') - 1)}|"
                continue
            if word == "rpc":
                name, *kinds = re.match(r"(\w+)\((.*)\) returns \((.*)\)", rest).groups()
            elif word == "oneof":
                name, kinds = rest, ["one of the fields below"]
            else:
                kind, _, name = declared.partition(" =")[0].rpartition(" ")
                kinds = [kind] if kind else []
            yield f"| {' | '.join([f'`{name}`', *map(linked, kinds), about])} |"


if __name__ == "__main__":
    sys.stdout.write("\n".join(lines()) + "\n")
