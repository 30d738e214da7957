"""Names of real programs, whether or not they are installed here."""

# The most frequently typed programs, and so the most likely corrections of a typo.
COMMON_PROGRAMS = frozenset(
    """
    alias apt apt-cache apt-get awk basename bash brew bzip2 cargo cat cd chmod chown clang clear cmake code cp crontab
    curl cut date df diff dig dirname dnf docker dpkg du echo env exit export file find free g++ gcc gdb gh git go grep
    gunzip gzip head helm history hostname htop ip java javac journalctl jq kill killall kubectl less ln ls lsof make
    man md5sum mkdir more mount mv mvn mypy mysql nano ninja node npm npx nvim openssl pacman patch perl php ping pip
    pip3 pkill pnpm printf ps psql pwd pytest python python3 realpath rm rmdir rsync ruby ruff rustc rustup scp sed seq
    sha256sum sleep sort source sqlite3 ssh ssh-keygen stat sudo systemctl tail tar tee terraform time tmux top touch tr
    tree uname uniq unzip uptime uv vi vim watch wc wget which whoami xargs xz yarn zip zsh
    """.split()  # noqa: SIM905
)

INTERPRETERS = frozenset(("python", "node", "bash", "sh", "zsh", "dash", "perl", "ruby", "php", "lua"))

# These names are never treated as typos. Neither is a name that has an installed completion file.
_OTHER_PROGRAMS = """
    7z 7za 7zz ab ack act adb ag age alacritty alembic amm ansible ansible-playbook ant apk apt-file aptitude argo
    argocd aria2c arp asdf aspell ast-grep at atop atuin autoconf automake autopep8 aws axel az babel bandit bashtop bat
    batcat bats bazel bc bear bfs biome bison black bmake bmon bower bpftrace bpython broot btm btop buck buf buildah
    bun bundle bundler bunx bup cabal caddy cal calc ccache cdk certbot chezmoi choco chromium cjpeg clang++ clangd clj
    cloc clojure cmus code-server codex col colordiff composer conan conda consul convert coverage cowsay cpanm cppcheck
    cron crystal csh csvcut ctop cu cue cwebp dart dash dbt dd delta deno dfc difft direnv dive dlv dmd doas
    docker-compose doctl dog dos2unix dot dotnet doxygen drill dstat dua duckdb duf dune dust dvc ed elixir elm emacs
    emcc entr erb erl esbuild eslint etcd ethtool exa exiftool expect eza fab fastfetch fd fdfind fdisk feh ffmpeg
    ffplay ffprobe figlet finger firefox fish flac flake8 flask flatpak flex flutter fly flyctl fnm fortune fping fpm
    fswatch ftp fx fzf fzy gawk gcloud gdu geany gedit gem gfortran ghc ghci gifsicle gimp git-lfs gitg gitk gitui glab
    glances glow gm gmake gnuplot gofmt gojq gopls gotop gpg gpg2 gping gradle gradlew grex gron groovy grpcurl grunt gs
    gsed gtar gtop gulp gum gunicorn gvim hadolint hatch hcloud hdparm heroku hexyl hg host http httpd httpie https
    httpx hub hugo hx hydra hyperfine iex ifconfig iftop inkscape inxi ionic iostat iotop ipcalc iperf iperf3 iptables
    ipython irb irssi isort iw jc jdk jed jekyll jenv jest jj jless jo joe jp jql julia jupyter just jwt k3d k3s k6 k9s
    kak kate kcat keychain kind kitty ko kops kotlin kotlinc ksh kubeadm kubectx kubens kustomize latex lazydocker
    lazygit lein lerna lex lf lftp lima links lld lldb llm lnav locate lolcat lp lpr lsd lshw lspci lsusb ltrace lua
    luac luajit lvs lxc lxd lynx lz4 lzip lzop m4 magick mail mailx mamba mariadb maturin maven mc mdbook mdcat meld
    meson mg micro minikube mise mix mkcert mkdocs mksh mlr mocha mockgen mods mongo mongod mongosh mono moon mosh most
    mpc mpd mpv mtr mutt mvnw mycli mysqld mysqldump nala nasm nats navi nc ncal ncat ncdu ncu neofetch neovim netcat
    netlify netstat newman next nft ng nginx ngrep ngrok nim nix nload nm nmap nmcli nmon nmtui nnn nodejs nodemon nomad
    nox nrm nslookup nu nuget nuxt nvcc nvm nvtop nx oc ocaml octave odin oha ollama op opa opam optipng ouch p4 pacaur
    packer pandoc parallel parcel parted paru pass pax pbcopy pbpaste pbzip2 pdflatex pdftk pdftotext pdm peco pgcli
    pico pigz pio pip2 pipenv pipx pixi pixz pkg play plocate pm2 pmake pnpx pod podman poe poetry port powertop
    pre-commit prettier prisma procs protoc psh pssh pulumi pup puppet pv pvs pwgen pwsh pxz py pycodestyle pydoc pyenv
    pyflakes pylint pypy pypy3 pyright python2 qemu qmake qpdf qrencode racket rails rake ranger rar rbenv rclone rcp
    rdiff redis-cli redis-server rename repo restic rg rga rip ripgrep rlwrap rollup route rpm rsh rspec rubocop rust
    rvm rye s3cmd sad sage sam sar sass sbcl sbt scala scc scons screen sd sdk semgrep sendmail serve shellcheck shfmt
    sk skaffold skopeo sloc sls snap snyk socat sops sox spack sphinx-build sponge sq sqlc sqlite srm sshd sshfs sshpass
    st stack starship stern stow strace stress subl svn swift swig task tcc tcpdump tcsh telnet tex tflint tftp thor tig
    tilt tldr tmate tofu tokei tox traceroute trash trivy ts ts-node tsc tsh tshark tsx turbo twine ty typst ufw ug
    ugrep unar units unrar upx uvicorn uvx vagrant vala vale valgrind vault vcpkg vegeta vercel vifm virsh virtualenv
    vis vite vitest viu vlc volta vue w3m wasm-pack wasmtime watchexec wcurl webpack wg wget2 whois wine wrk wsl xan xar
    xclip xdg-open xh xmake xmllint xonsh xq xsel xsv xterm xxd yacc yadm yamllint yapf yasm yay yazi yo youtube-dl yq
    yt-dlp yum z zed zellij zig zola zoxide zstd zypper
"""


def get_known_programs() -> frozenset[str]:
    return COMMON_PROGRAMS.union(_OTHER_PROGRAMS.split())
