"""Every size and time limit that the manual states."""

MAX_INPUT_BYTES = 256 * 1024 * 1024  # larger piped input is rejected
MAX_ATTACHMENT_BYTES = 100_000  # the default budget for pipes and files
CAPTURED_OUTPUT_BYTES = 16_000  # the default budget for the output of attached commands
SMALL_CONTEXT_BYTES = 6_000  # the budget for the retry after a context length error
DEFAULT_WINDOW_MESSAGES = 20
MAX_WINDOW_CHARACTERS = 200_000

STDIN_NOTICE_SECONDS = 1.5
KEYRING_TIMEOUT_SECONDS = 3
KEY_CACHE_SECONDS = 300
KEY_COMMAND_TIMEOUT_SECONDS = 60  # long enough to type a passphrase
CONNECT_TIMEOUT_SECONDS = 5
PROXY_TIMEOUT_SECONDS = 15  # to open a tunnel
READ_TIMEOUT_SECONDS = 600
KEEP_ALIVE_SECONDS = 230  # some routers drop an idle connection after four minutes
DAEMON_IDLE_SECONDS = 900
MAX_RETRIES = 2
MAX_RETRY_DELAY_SECONDS = 15  # a longer Retry-After is reported as an error
