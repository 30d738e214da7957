import base64

import pytest

from q.core.text import MASK
from q.redaction import Redactor

RANDOM = "Zq8Xv3Lm9Tb2Kd7Wn4Rc6Hy1Pj5Gf0Sa"
BODY = "\n".join([RANDOM * 2] * 4 + ["c2hvcnQ="])
BEGIN, END = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("using {} now", f"sk-proj-{RANDOM}"),
        ("using {} now", f"sk-ant-api03-{RANDOM}"),
        ("remote: {}", f"ghp_{RANDOM}"),
        ("id {}.", "AKIA" + "ABCDEFGH23456789"),
        ("({})", f"AIza{RANDOM}abc"),
        ("{}", f"xoxb-123-{RANDOM}"),
        ("jwt {}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("postgres://app:{}@db:5432/x", "p@ss!word"),
        ("redis://:{}@db", "pw"),
        ("git clone https://{}@example.com/r.git", RANDOM),
        ("curl -H 'Authorization: Bearer {}' x", "abcdefghij"),
        ("> Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -s -u admin:{} x", "hunter2"),
        ("mysql -u root -p{} db", "hunter2"),
        ("sshpass -p '{}' ssh x", "two words"),
        ("login --password {} --other", "hunter2"),
        ("login --password={}", "hunter2"),
        ("DB_PASSWORD={}\nPORT=1", "hunter2"),
        ("DB_PASSWORD={}", "supersecret"),
        ("export AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/a+b"),
        ("AWS_SECRET_ACCESS_KEY={}", f"/{RANDOM}+abcdef"),
        ('{{"password": "{}", "user": "x"}}', "correct horse"),
        ('{{"apiKey":"{}"}}', RANDOM),
        ('"{{\\"password\\":\\"{}\\"}}"', "hunter2"),
        ("  client_secret: {}", "abc123"),
        ("//host/:_authToken={}", RANDOM),
        ("GET /x?key={}&a=1", RANDOM),
        ("  POSTGRES_PASSWORD: {}", "mysecretpassword"),
        ("JWT_SECRET={}", "super_secret_key"),
        ("password={}", "MySuperSecret"),
        ("password = {}", "swordfish"),
        ("DB_PASSWORD={}", "hunter2(x9Z"),
        ("DB_PASSWORD={}", "{Xk29!aa"),
        ("db:\n  password: {}\n  port: 1", "correct horse battery staple"),
        ("app.yml:3:  password: {}", "swordfish"),
        ("login failed, password: {} user: me", "hunter2"),
        ("${{POSTGRES_PASSWORD:-{}}}", "S3cr3t"),
        ('os.environ["DB_PASSWORD"] = "{}"', "swordfish"),
        ('const apiKey: string = "{}"', "swordfish"),
        ("define('DB_PASSWORD', '{}');", "swordfish"),
        ("<password>{}</password>", "swordfish"),
        ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
        ("ENV DB_PASSWORD {}", "swordfish"),
        ("https://me@example.com:{}@example.com/r", "swordfish"),
        ("postgres://app:{}@db", "ab/cd+EF12"),
        ("app:{}@tcp(db:3306)/x", "swordfish"),
        ("Server=db;Password={};Database=prod", "abc123"),
        ('{{"auth":"{}"}}', "dXNlcjpwYXNzd29yZDE="),
        ("CREATE USER me IDENTIFIED BY '{}';", "swordfish"),
        ("aws configure set aws_secret_access_key {}", RANDOM),
        ("q config set keys.mistral {}", RANDOM),
        ("PresharedKey = {}", f"{RANDOM}="),
        ("redis-cli -h db -a {} ping", "swordfish"),
        ("Cookie: {}", "session=abc; other=1"),
        ("Server=db;Password={};", "swordfish"),
        ("[client]\n\tpassword = {}", "swordfish"),
        ("DB_PASSWORD={}", "my.long.phrase"),
        ("password: {}", "pa$$(word"),
        ("redirect=postgres%3A%2F%2Fapp%3A{}%40db", "sword%2Bfish"),
        ("?a=1&amp;password={}&amp;b=2", "swordfish"),
        ('"log": "one\\n{}\\u001b[0m"', f"ghp_{RANDOM[:9]}\\u001b[31m{RANDOM[9:]}"),
        ("machine example.com login me password {}", "swordfish"),
        ("openssl enc -pass pass:{} -in a", "swordfish"),
        *(
            (template, "hunter2x")
            for template in (
                "auth:\n  user: me\n  pass: {}",
                '{{"pwd": "{}"}}',
                "export SSHPASS={}",
                "DB_PASSWORD_PROD={}",
                "BASIC_AUTH=admin:{}",
                "requirepass {}",
                "CONFIG SET requirepass {}",
                "| password | {} |",
                "my password is {}.",
                "keytool -list -storepass {} -v",
                "db:5432:app:admin:{}",
                '<property name="db.password" value="{}"/>',
                '{{\n  "name": "DB_PASSWORD",\n  "value": "{}"\n}}',
                "+  - name: DB_PASSWORD\n+    value: {}",
                "password: >-\n  {}\nport: 1",
                "requests.get(url, auth=('admin', '{}'))",
                "os.getenv('DB_PASSWORD', '{}')",
                "process.env.JWT_SECRET || '{}'",
                'source.setPassword("{}");',
                'const API_KEY: &str = "{}";',
                '#define WIFI_PASSWORD "{}"',
                "password = b'{}'",
                "Command '['mysqldump', '-u', 'root', '-p{}']' returned",
                "['login', '--password', '{}']",
                "echo '{}' | docker login --password-stdin",
                "mongosh -u me -p {}",
                "sqlplus scott/{}@orcl",
                "A temporary password is generated for root@localhost: {}",
            )
        ),
        *(
            (template, RANDOM)
            for template in (
                "GITHUB_PAT={}",
                "set -x API_TOKEN {}",
                "Ocp-Apim-Subscription-Key: {}",
                "Unseal Key 1: {}",
                "app --secret-access-key {} run",
                "[(b'authorization', b'Basic {}')]",
                "root:$6${}:19000:0:",
            )
        ),
        ("API Key: {}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("{{'Cookie': '{}'}}", "session=abc"),
        ("postgres://app:{}@db/x", "p@ss/w0rd#1"),
        ("DB_PASSWORD={}", "p'ss\"w0rd"),
        ("Private-Lines: 5\n{}\nPrivate-MAC: 1", BODY),
        ("tls.key: {}", base64.b64encode(f"{BEGIN}\n{BODY}".encode()).decode()),
        ("{}\nPORT=1", f"ghp_{RANDOM[:5]}\n  {RANDOM[5:]}"),
        ("before\n{}\nafter", f"{BEGIN}\n{BODY}\n{END}"),
        ("before\n{}", f"{BEGIN}\n{BODY}"),
        ("{}\nafter", f"{BODY}\n{END}"),
        ('"private": "{}"', f"{BEGIN}\\n{RANDOM}\\n{END}"),
    ],
)
def test_redactor_masks_secret_and_preserves_context(template, secret):
    redactor = Redactor({})
    masked = redactor(template.format(secret))
    assert (masked, redactor.redaction_count) == (template.format(MASK), 1)
    assert (redactor(masked), redactor.redaction_count) == (masked, 1)


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "http://localhost:8080/users/a@example.com",
        "git@example.com:team/repo.git and ssh://git@example.com:22/x",
        "SyntaxError: unexpected token: identifier",
        "token = get_token()\npassword = os.environ['X']\nlogin(password=password)",
        "def f(password: str, api_key: str | None = None):",
        "max_tokens: 1000\nPWD=/home/me\nPASSWORD=$DB_PASSWORD\ntoken: ${{ secrets.TOKEN }}",
        "pip install scikit-learn task-runner-for-long-running-jobs",
        "[sudo] password for me:\nSorry, try again.",
        "passwd: Authentication token manipulation error",
        "cat: /etc/passwd: Permission denied",
        "mkdir -p a/b && ssh -p 22 host && mysql -u root -p mydb",
        "  --password PASSWORD   the password",
        "Failed to get secret: AccessDeniedException: User is not authorized",
        "test_reset_password: AssertionError: 1 != 2",
        "Enter password: ERROR 1045",
        "why does login fail when I run ssh -p 2222 host",
        "the --token flag is required",
        "if not password: return None",
        "self.password = password",
        "/etc/passwd:root:x:0:0:root:/root:/bin/bash",
        "docker://alpine:3.19@sha256:abc",
        "primary_key=True, sort_key='name'",
        "def login(self, user='', passwd='', acct=''):",
        "    password = new(name, password).digest()\n    passwd = passwd or ''\n    self.passwd = password_mgr",
        "const password = await read.password('Password:', creds.password)",
        "password: forceAuth._password || forceAuth.password,",
        "$token = $self->next_token($line);\n$PASSWORD = $Config->{password};",
        "password: SecretStr\nis_password: Filter = False\nprivate_key: Ed25519PrivateKey",
        "proxy_auth = base64.b64encode(pair)\nauthorization = authorization[1]",
        "- password: password to use with the name",
        'CACHE_KEY = "user_v2_profile_and_settings"\nfds_to_pass = []',
        'name = input("Password: ") or "none"',
        f'START = "{BEGIN}"\nSTOP = "{END}"',
        "ASIAPACIFICREGIONOFFICE and sk-learn\nare words",
        "%wheel ALL=(ALL:ALL) NOPASSWD: ALL",
        "host key algorithms: sk-ssh-ed25519-cert-v01@openssh.com,sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
        "--- PASS: TestDecode2Words (0.00s)\ntest_reset_password: FAILED\npass python311 as the name",
        "passwd: files systemd\npasswd: password updated successfully\nii  base-passwd:amd64  3.6.1",
        "password_encryption = scram-sha-256\npassword requisite pam_unix2.so",
        "arn:aws:secretsmanager:us-east-1:123:secret:prod/db-AbC123\nexistingSecret: postgres-credentials",
        '"@inquirer/password": "^4.0.10", "forgotPassword": "Forgot your password?"',
        'fields = ("password1", "password2"); get_password("service1")',
        f"PUBLIC_KEY={RANDOM}\nGPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D",
        "key: Linux-node-9f86d081884c7d659a2feaa0c55ad015\nIdempotency-Key: 8e557245-73e2-4286-969a-ff57fe326336",
        'secret "db-creds-5f7d8c9b4k" not found\nhow do I change the password windows11 asks for',
        "gpg: using RSA key 871920D1991BC93CAB12CD34",
        "docker run --name mongo -p 27017:27017 mongo",
        "ssh-add: private_key: /home/me/.ssh/id_rsa",
    ],
)
def test_redactor_preserves_ordinary_text(text):
    assert Redactor({})(text) == text


def test_secret_variables_are_masked_by_value():
    variables = {
        "DEPLOY_TOKEN": "plainlookingvalue",
        "SSH_KEY": "/home/me/key",
        "Q_API_KEY": "postgres",
        "USER": "longusername",
    }
    text = "plainlookingvalue /home/me/key postgres longusername from-config"
    assert Redactor(variables, ["from-config"])(text) == f"{MASK} /home/me/key postgres longusername {MASK}"


def test_secret_variables_are_selected_by_name_and_masked_in_base64():
    variables = {"API_KEY_2": RANDOM[:12], "DATABASE_URL": "pg://me:only-here@db/x", "TOKEN_ID": "abc12345"}
    redactor = Redactor(variables)
    assert redactor(f"{RANDOM[:12]} only-here abc12345") == f"{MASK} {MASK} abc12345"
    for user in ("a:", "ab:", "abc:"):
        assert MASK in redactor(base64.b64encode(f"{user}{RANDOM[:12]}".encode()).decode())


def test_redactor_decodes_escape_after_unescaped_lines():
    plain_lines = "an ordinary line\n" * 20
    template = f"{plain_lines}a%20b\n{plain_lines}to%3D{{}}\n{plain_lines}"
    assert Redactor({})(template.format(f"ghp%5F{RANDOM}")) == template.format(MASK)
