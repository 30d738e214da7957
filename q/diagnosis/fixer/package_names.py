"""Which package provides a well-known program or Python module. A name that is not listed here is never installed."""

from __future__ import annotations

# Programs whose package has the program's name in every supported package manager.
_SAME_NAME_PROGRAMS = """
    ack ansible asciinema autoconf automake bat bc bison btop bzip2 ccache clang cloc cmake colordiff cowsay cppcheck
    curl direnv dos2unix doxygen duf emacs entr ethtool ffmpeg figlet file fish flex fzf gawk gcc gdb git git-lfs
    gnuplot gzip htop hugo hyperfine iftop iotop iperf3 jq less lftp lsof ltrace lynx lz4 m4 make mc meson mosh mpv mtr
    mutt nano nasm ncdu neofetch nginx nmap parallel patch perl php pigz pipx podman pv pwgen qpdf ranger rclone restic
    rlwrap rsync ruby screen socat sshfs sshpass stow strace sudo tcpdump telnet tig tmux traceroute tree unzip valgrind
    vim w3m wget whois yamllint yt-dlp zip zoxide zsh zstd
"""
# Each line has programs, a colon, the usual package, and then the package managers that differ. "-" means none.
_PROGRAM_PACKAGES = """
    rg: ripgrep
    fd fdfind: fd apt=fd-find dnf=fd-find
    batcat: bat
    ag: the_silver_searcher apt=silversearcher-ag
    nvim: neovim
    http https: httpie
    hg: mercurial
    svn: subversion
    gh: gh pacman=github-cli apk=github-cli
    mvn: maven
    gradle: gradle dnf=-
    node nodejs: nodejs brew=node
    npm npx: npm brew=node
    go gofmt: go apt=golang-go dnf=golang
    cargo: cargo pacman=rust brew=rust
    rustc: rust apt=rustc
    gem irb: ruby
    java: - apt=default-jre pacman=jre-openjdk brew=openjdk
    javac: - apt=default-jdk pacman=jdk-openjdk brew=openjdk
    g++ c++: g++ dnf=gcc-c++ zypper=gcc-c++ pacman=gcc brew=gcc
    cc: gcc
    gfortran: gfortran dnf=gcc-gfortran pacman=gcc-fortran zypper=gcc-fortran brew=gcc
    clang-format: - apt=clang-format brew=clang-format dnf=clang-tools-extra pacman=clang
    ninja: ninja apt=ninja-build dnf=ninja-build
    pkg-config: pkgconf apt=pkg-config
    protoc: protobuf apt=protobuf-compiler dnf=protobuf-compiler
    python3: python3 pacman=python brew=python
    pip pip3: python3-pip pacman=python-pip apk=py3-pip brew=python
    shellcheck: shellcheck dnf=ShellCheck zypper=ShellCheck
    sqlite3: sqlite apt=sqlite3 zypper=sqlite3
    psql pg_dump pg_restore: postgresql apt=postgresql-client apk=postgresql-client brew=libpq
    mysql mysqldump: - apt=default-mysql-client pacman=mariadb-clients apk=mariadb-client brew=mysql-client
    redis-cli: redis apt=redis-tools
    redis-server: redis apt=redis-server
    docker: docker apt=docker.io dnf=moby-engine
    ansible-playbook: ansible
    dig nslookup host: bind-utils apt=dnsutils pacman=bind apk=bind-tools brew=bind
    ifconfig netstat route arp: net-tools brew=-
    ip ss: iproute2 dnf=iproute brew=-
    ping: iputils apt=iputils-ping brew=-
    nc netcat: netcat-openbsd dnf=netcat pacman=openbsd-netcat brew=netcat
    ssh scp ssh-keygen: openssh apt=openssh-client dnf=openssh-clients
    gpg: gnupg dnf=gnupg2 zypper=gpg2
    ab htpasswd: apache2-utils dnf=httpd-tools pacman=apache brew=httpd
    convert magick mogrify identify: imagemagick dnf=ImageMagick zypper=ImageMagick
    ffprobe ffplay: ffmpeg
    pandoc: pandoc pacman=pandoc-cli apk=pandoc-cli
    dot: graphviz
    gs: ghostscript
    pdftotext pdfinfo pdfunite: poppler-utils pacman=poppler brew=poppler zypper=poppler-tools
    exiftool: exiftool apt=libimage-exiftool-perl dnf=perl-Image-ExifTool pacman=perl-image-exiftool
    xmllint: libxml2 apt=libxml2-utils apk=libxml2-utils zypper=libxml2-tools
    7z 7za: p7zip apt=p7zip-full
    xz unxz: xz apt=xz-utils
    aria2c: aria2
    killall pstree fuser: psmisc brew=-
    iostat mpstat sar: sysstat brew=-
    lspci: pciutils brew=-
    lsusb: usbutils brew=-
    sponge: moreutils
    inotifywait: inotify-tools brew=-
    envsubst: gettext apt=gettext-base
    locate: plocate brew=-
    man: man-db brew=-
    crontab: cronie apt=cron brew=-
    xclip: xclip
    xsel: xsel
    xxd: - apt=xxd dnf=xxd apk=xxd
    lua: lua apt=lua5.4
    composer: composer
    tldr: tldr
    aws: awscli pacman=aws-cli apk=aws-cli
    kubectl: - brew=kubernetes-cli pacman=kubectl apk=kubectl
    helm: - brew=helm pacman=helm apk=helm dnf=helm
    just: just apt=-
    yq: - brew=yq pacman=go-yq
"""
_PYTHON_TOOLS = "black cookiecutter flake8 hatch isort mypy pdm pipenv poetry pre-commit pylint ruff tox twine uv"
_NODE_TOOLS = """
    tsc=typescript ng=@angular/cli nest=@nestjs/cli eslint prettier pnpm yarn nodemon pm2 ts-node tsx vercel
"""
# Each entry is MODULE[=DISTRIBUTION][:DEBIAN], where DEBIAN follows "python3-". Both default to the module's name in
# lowercase, and "-" means that Debian has no package.
_PYTHON_MODULES = """
    attr=attrs bs4=beautifulsoup4 cairo=pycairo Crypto=pycryptodome:- cv2=opencv-python:opencv dateutil=python-dateutil
    discord=discord.py:- dns=dnspython:dnspython docx=python-docx dotenv=python-dotenv fitz=PyMuPDF gi=PyGObject
    git=GitPython github=PyGithub jose=python-jose jwt=PyJWT kafka=kafka-python ldap=python-ldap magic=python-magic
    MySQLdb=mysqlclient nacl=PyNaCl OpenGL=PyOpenGL OpenSSL=pyOpenSSL PIL=pillow pkg_resources=setuptools:pkg-resources
    pptx=python-pptx:- psycopg2=psycopg2-binary rest_framework=djangorestframework:djangorestframework serial=pyserial
    skimage=scikit-image sklearn=scikit-learn slugify=python-slugify socks=PySocks telegram=python-telegram-bot:-
    usb=pyusb websocket=websocket-client wx=wxPython:wxgtk4.0 yaml=pyyaml zmq=pyzmq IPython=ipython bson=pymongo
    flask_cors=flask-cors:flask-cors flask_sqlalchemy=flask-sqlalchemy:flask-sqlalchemy pytz:tz
    typing_extensions=typing-extensions:typing-extensions aiohttp alembic anthropic:- arrow bcrypt boto3 celery click
    colorama coverage cryptography django duckdb:- fastapi flask gunicorn h5py httpx hypothesis jinja2 jsonschema lxml
    markdown matplotlib mypy networkx nltk numpy openai:- openpyxl pandas paramiko playwright:- plotly polars:- psutil
    pyarrow:- pydantic pygame pymongo pymysql pytest redis requests rich scipy scrapy seaborn selenium setuptools six
    sqlalchemy streamlit:- sympy tabulate tensorflow:- toml torch tqdm transformers:- typer urllib3 uvicorn websockets
    xlrd
"""


def get_system_package(program: str, package_manager: str) -> str | None:
    if program in _SAME_NAME_PROGRAMS.split():
        return program
    for line in _PROGRAM_PACKAGES.strip().splitlines():
        programs, _, packages = line.partition(":")
        if program in programs.split():
            default_package, *overrides = packages.split()
            package_by_manager = dict(override.split("=") for override in overrides)
            package = package_by_manager.get(package_manager.replace("yum", "dnf"), default_package)
            return None if package == "-" else package
    return None


def is_python_tool(program: str) -> bool:
    return program in _PYTHON_TOOLS.split()


def get_node_package(program: str) -> str | None:
    entries = (entry.partition("=") for entry in _NODE_TOOLS.split())
    return next((package or name for name, _, package in entries if name == program), None)


def get_python_packages(module: str) -> tuple[str, str | None] | None:
    """Return the names of the distribution and of the Debian package that provide the top-level `module`."""
    for entry in _PYTHON_MODULES.split():
        names, _, debian_name = entry.partition(":")
        module_name, _, distribution = names.partition("=")
        if module_name == module:
            return distribution or module, None if debian_name == "-" else f"python3-{debian_name or module.lower()}"
    return None
