"""All that a front end calls: `answer_question`, `explain_failure` and `generate_command`.

These functions yield events and never print. Import them from their modules: the offline fix must not load the rest.
"""
