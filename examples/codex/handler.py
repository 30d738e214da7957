"""Answer a model's call of the function in function.json:  python handler.py '{"question": "..."}'"""

import json
import subprocess
import sys


def handle_q_ask(arguments: str) -> str:
    """Run q with the call's `arguments`, and return the `output` for its function_call_output."""
    question = json.loads(arguments)["question"]
    # After `--` the question is only text, even if it reads `--reset` or `tools list`.
    process = subprocess.run(["q", "--json", "-n", "--", question], stdout=subprocess.PIPE, check=False)
    result = json.loads(process.stdout)
    return json.dumps({"answer": result["answer"], "error": result["error"]})


if __name__ == "__main__":
    print(handle_q_ask(sys.argv[1]))
