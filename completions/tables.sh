# shellcheck shell=bash disable=SC2016,SC2034
# Generated from q/cli/grammar.py by `make generate`.

# _q_get_candidates KEY: sets candidates. KEY is an option that takes a value, or a command followed by an
# argument index or by - for its options.
_q_get_candidates() {
  case $1 in
    ' -' | 'ask -') candidates=(
      '-m:the model; its provider is inferred, or named as in ollama/ID'
      '--model:the model; its provider is inferred, or named as in ollama/ID'
      '-s:extra instructions'
      '--system:extra instructions'
      '--role:saved instructions'
      '-f:attach text, an image, a PDF or a directory'
      '--file:attach text, an image, a PDF or a directory'
      '-t:offer a built-in tool'
      '--tools:offer a built-in tool'
      '-y:approve HTTP and MCP tool calls; never console commands'
      '--yes:approve HTTP and MCP tool calls; never console commands'
      '-c:print only the command or code'
      '--code:print only the command or code'
      '-e:attach the last command, its status and its output'
      '--last:attach the last command, its status and its output'
      '-l:print this shell'"'"'s conversation as JSON, after any answer'
      '--log:print this shell'"'"'s conversation as JSON, after any answer'
      '-p:with -l: print it as the provider'"'"'s request body'
      '--parse:with -l: print it as the provider'"'"'s request body'
      '-r:clear the conversation first'
      '--reset:clear the conversation first'
      '--no-context:neither read nor extend this shell'"'"'s conversation'
      '-n:do not read stdin'
      '--no-stdin:do not read stdin'
      '--encoding:the encoding of pipes and files (default UTF-8)'
      '--no-stream:print the answer when it is complete'
      '--web:search the web, or do not'
      '--no-web:search the web, or do not'
      '--think:let the model think first, and show it'
      '--no-think:let the model think first, and show it'
      '--format:markdown is rendered only on a terminal'
      '--json:print one JSON object'
      '--dry-run:print the request and its URL; send nothing'
      '--no-redact:do not redact secrets'
      '--no-tools:neither match nor offer tools'
      '--phrase:let the model phrase a matched tool'"'"'s result, or do not'
      '--no-phrase:let the model phrase a matched tool'"'"'s result, or do not'
      '--history:attach the newest N commands with their output'
      '--max-input:the budget for attached text, as in 16KB or 2MB'
      '-a:let the model read history and files, and run confined commands'
      '--agent:let the model read history and files, and run confined commands'
      '--allow:grant history, read or sandbox without a prompt'
      '--schema:print JSON valid for a JSON Schema, a file of it, or '"'"'name, age int'"'"''
      '-V:show the version'
      '--version:show the version'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    ' 0') candidates=(
      'explain:the cause of the last failure, and a fix; also `why` and `what went wrong`'
      'last:what was recorded about the last command'
      'history:this shell'"'"'s recent commands, newest first'
      'fixes:list, forget'
      'reset:clear this shell'"'"'s conversation'
      'ask:ask, even if the words look like a command'
      'chat:chat at a prompt; the conversation becomes a saved session'
      'sessions:list, show, search, export, rm'
      'set:choose the length and style of answers'
      'setup:enable q in your shell, and store an API key'
      'shell:a subshell with q enabled; changes no file'
      'init:print the line for an rc file'
      'doctor:check the installation, and suggest a fix for each problem'
      'model:show the model in use'
      'config:get, set, list, path, clear'
      'feature:list, stream, web, think, tools, regexPhraseWithLLM, format'
      'role:list, show, add, set, rm'
      'tools:add, list, test, enable, disable, remove, export, import, init'
      'permissions:list, revoke'
      'flag:note that the last answer was wrong'
      'mcp:serve the tool q_ask to an agent, over MCP on stdio'
      'telemetry:count which of q'"'"'s commands you use; off by default'
      'usage:requests, tokens and estimated cost, by day and model'
      'daemon:status, stop'
      'help:show help, or a topic') ;;
    'explain -') candidates=(
      '--offline:ask no model'
      '--command:explain this command instead; stdin is its output'
      '--status:the exit status of --command (default 1)'
      '-m:the model; its provider is inferred, or named as in ollama/ID'
      '--model:the model; its provider is inferred, or named as in ollama/ID'
      '-s:extra instructions'
      '--system:extra instructions'
      '--format:markdown is rendered only on a terminal'
      '--json:print one JSON object'
      '--no-context:neither read nor extend this shell'"'"'s conversation'
      '-n:do not read stdin'
      '--no-stdin:do not read stdin'
      '--no-stream:print the answer when it is complete'
      '--think:let the model think first, and show it'
      '--no-think:let the model think first, and show it'
      '--web:search the web, or do not'
      '--no-web:search the web, or do not'
      '--dry-run:print the request and its URL; send nothing'
      '--no-redact:do not redact secrets'
      '--encoding:the encoding of pipes and files (default UTF-8)'
      '--index:an earlier command, by its number in the history; 1 is the newest'
      '--max-input:the budget for attached text, as in 16KB or 2MB'
      '-a:let the model read history and files, and run confined commands'
      '--agent:let the model read history and files, and run confined commands'
      '--allow:grant history, read or sandbox without a prompt'
      '--no-tools:neither match nor offer tools'
      '--role:saved instructions'
      '-r:clear the conversation first'
      '--reset:clear the conversation first'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'last -') candidates=(
      '--index:an earlier command, by its number in the history; 1 is the newest'
      '--json:print one JSON object'
      '--no-redact:do not redact secrets'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'history -' | 'history search -') candidates=(
      '--json:print a JSON array'
      '--no-redact:do not redact secrets'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'history 0') candidates=(
      'search:search them, their output and the shell'"'"'s history file, offline'
      'clear:forget this shell'"'"'s commands and their output') ;;
    'history clear -' | 'fixes list -' | 'fixes forget -' | 'reset -' | 'sessions list -' | 'sessions show -' | 'sessions search -' | 'sessions rm -' | 'shell -' | 'doctor -' | 'model -' | 'model set -' | 'config get -' | 'config set -' | 'config list -' | 'config path -' | 'feature list -' | 'feature stream -' | 'feature web -' | 'feature think -' | 'feature tools -' | 'feature regexPhraseWithLLM -' | 'feature format -' | 'role list -' | 'role show -' | 'role add -' | 'role set -' | 'role rm -' | 'tools list -' | 'tools enable -' | 'tools disable -' | 'tools remove -' | 'permissions list -' | 'permissions revoke -' | 'mcp remove -' | 'telemetry -' | 'daemon status -' | 'daemon stop -' | 'help -') candidates=(
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'fixes -' | 'fixes forget 0' | 'sessions -' | 'config -' | 'config set 1' | 'feature -' | 'role -' | 'role set 1' | 'tools -' | 'permissions -' | 'mcp add 0' | 'daemon -' | --command | --status | --key | -s | --system | --encoding | --index | --max-input | --history | --name | --desc | --url | --header | --query | --body | --auth-env | --header-name | --match | --answer | --timeout | --example | --input | --include | --base-url | --env | --since) candidates=() ;;
    'fixes 0') candidates=(
      'list:list the fixes that q has learned'
      'forget:forget one by its number, or all') ;;
    'chat -') candidates=(
      '-m:the model; its provider is inferred, or named as in ollama/ID'
      '--model:the model; its provider is inferred, or named as in ollama/ID'
      '-s:extra instructions'
      '--system:extra instructions'
      '--role:saved instructions'
      '-f:attach text, an image, a PDF or a directory'
      '--file:attach text, an image, a PDF or a directory'
      '-t:offer a built-in tool'
      '--tools:offer a built-in tool'
      '-y:approve HTTP and MCP tool calls; never console commands'
      '--yes:approve HTTP and MCP tool calls; never console commands'
      '--think:let the model think first, and show it'
      '--no-think:let the model think first, and show it'
      '--web:search the web, or do not'
      '--no-web:search the web, or do not'
      '--no-tools:neither match nor offer tools'
      '--phrase:let the model phrase a matched tool'"'"'s result, or do not'
      '--no-phrase:let the model phrase a matched tool'"'"'s result, or do not'
      '-n:do not read stdin'
      '--no-stdin:do not read stdin'
      '--no-redact:do not redact secrets'
      '--encoding:the encoding of pipes and files (default UTF-8)'
      '--max-input:the budget for attached text, as in 16KB or 2MB'
      '-a:let the model read history and files, and run confined commands'
      '--agent:let the model read history and files, and run confined commands'
      '--allow:grant history, read or sandbox without a prompt'
      '--continue:resume the newest saved session'
      '--resume:resume this saved session'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'sessions 0') candidates=(
      'list:list saved sessions'
      'show:print a saved session'
      'search:find saved sessions that contain all these words'
      'export:print a saved session as Markdown or JSON'
      'rm:erase a saved session') ;;
    'sessions show 0' | 'sessions export 0' | 'sessions rm 0' | --resume) candidates=(
      @sessions) ;;
    'sessions export -') candidates=(
      '--format:markdown (the default) or json'
      '--json:print one JSON object'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'set -') candidates=(
      '--length:short (1-2 line chat), long (explaining paragraphs) or default'
      '--style:professional, friendly, genz or default'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'setup -') candidates=(
      '--shell:the shell to set up (default: this one)'
      '-y:do not prompt'
      '--yes:do not prompt'
      '--name:the command name that runs q, such as iq'
      '--remove:remove q'"'"'s line from your start-up files'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'shell 0' | 'init 0' | --shell) candidates=(
      zsh
      bash) ;;
    'init -') candidates=(
      '--name:the command name that runs q, such as iq'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'model list -') candidates=(
      '--offline:list the ids that q knows; send no request'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'model 0') candidates=(
      'list:ask the provider for its models'
      'local:run a private model on this machine'
      'set:choose the default model') ;;
    'model list 0') candidates=(
      openai
      anthropic
      google
      perplexity
      xai
      groq
      mistral
      deepseek
      openrouter
      nvidia
      ollama
      lmstudio
      llamacpp
      gguf
      local) ;;
    'model local -') candidates=(
      '-y:download without asking'
      '--yes:download without asking'
      '--stop:stop its server now'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'model local 0' | 'tools import 0' | 'mcp import 0' | -f | --file | --schema) candidates=(
      @files) ;;
    'model set 0' | -m | --model) candidates=(
      gpt-6-luna
      gpt-6.2-sol
      gpt-6.3-astra
      claude-haiku-5-5
      claude-sonnet-5-6
      claude-opus-5-6
      gemini-3.5-flash-lite
      gemini-3.8-flash
      gemini-4-neon
      perplexity/sonar
      grok-4.3
      grok-4.7
      groq/openai/gpt-oss-20b
      groq/openai/gpt-oss-120b
      mistral-small-latest
      mistral-large-latest
      deepseek-flash
      deepseek-v4-pro
      openrouter/openai/gpt-6-luna
      nvidia/openai/gpt-oss-20b) ;;
    'config 0') candidates=(
      'get:print a setting'
      'set:change a setting'
      'list:print every setting, with API keys masked'
      'path:print the config file'"'"'s path'
      'clear:restore one default, or all') ;;
    'config get 0' | 'config set 0' | 'config clear 0') candidates=(
      defaultModel
      webModel
      features.stream
      features.web
      features.think
      features.tools
      features.regexPhraseWithLLM
      features.format
      contextMessages
      maxInputBytes
      localIdleSeconds
      mcpIdleSeconds
      persona.length
      persona.style
      telemetry.endpoint
      keys.openai
      keys.anthropic
      keys.google
      keys.perplexity
      keys.xai
      keys.groq
      keys.mistral
      keys.deepseek
      keys.openrouter
      keys.nvidia
      keys.ollama
      keys.lmstudio
      keys.llamacpp
      keys.local
      keyCommands.openai
      keyCommands.anthropic
      keyCommands.google
      keyCommands.perplexity
      keyCommands.xai
      keyCommands.groq
      keyCommands.mistral
      keyCommands.deepseek
      keyCommands.openrouter
      keyCommands.nvidia
      keyCommands.ollama
      keyCommands.lmstudio
      keyCommands.llamacpp
      keyCommands.local
      baseUrls.openai
      baseUrls.anthropic
      baseUrls.google
      baseUrls.perplexity
      baseUrls.xai
      baseUrls.groq
      baseUrls.mistral
      baseUrls.deepseek
      baseUrls.openrouter
      baseUrls.nvidia
      baseUrls.ollama
      baseUrls.lmstudio
      baseUrls.llamacpp
      baseUrls.local) ;;
    'config clear -') candidates=(
      '-y:do not ask first'
      '--yes:do not ask first'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'feature 0') candidates=(
      'list:list features'
      'stream:turn it on or off'
      'web:turn it on or off'
      'think:turn it on or off'
      'tools:turn it on or off'
      'regexPhraseWithLLM:turn it on or off'
      'format:choose the default format') ;;
    'feature stream 0' | 'feature web 0' | 'feature think 0' | 'feature tools 0' | 'feature regexPhraseWithLLM 0') candidates=(
      on
      off) ;;
    'feature format 0') candidates=(
      markdown
      text
      json) ;;
    'role 0') candidates=(
      'list:list saved roles'
      'show:print a role'
      'add:save instructions, or stdin, under a name'
      'set:like add, but TEXT is one argument'
      'rm:delete a role') ;;
    'role show 0' | 'role add 0' | 'role set 0' | 'role rm 0' | --role) candidates=(
      @roles) ;;
    'tools add -') candidates=(
      '--name:lower-case letters, digits and _'
      '--desc:tells the model when to call it'
      '--url:may hold {{input.NAME}} and {{env.NAME}}'
      '--method:default GET'
      '--header:a header; repeatable'
      '--query:a query parameter; repeatable'
      '--body:the request'"'"'s body; JSON unless a header says otherwise'
      '--auth-type:how the secret is sent'
      '--auth-env:the variable that holds the secret'
      '--header-name:the header for --auth-type header'
      '--match:phrases or /regexes/ that call it with no model'
      '--answer:the answer, from fields of the response'
      '--timeout:milliseconds, or seconds as in 5s (default 15s)'
      '--allow-private-network:let it reach private and loopback addresses'
      '--no-confirm:let its patterns send a request other than GET without asking'
      '--example:start from a starter tool'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'tools 0') candidates=(
      'add:register an HTTP API'
      'list:list registered tools'
      'test:call a tool, with no model'
      'enable:enable a tool'
      'disable:disable a tool'
      'remove:delete a tool'
      'export:print the registry as JSON'
      'import:add the tools in an OpenAPI description or an export'
      'init:add the starter tools') ;;
    'tools test -') candidates=(
      '--input:values for its inputs'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'tools test 0' | 'tools enable 0' | 'tools disable 0' | 'tools remove 0') candidates=(
      @tools) ;;
    'tools export -') candidates=(
      '--file:write it to this file'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'tools import -') candidates=(
      '--overwrite:replace tools of the same name'
      '-y:import without asking'
      '--yes:import without asking'
      '--include:OpenAPI operations to import besides GET, by name; repeatable'
      '--base-url:replaces the servers of an OpenAPI description'
      '--auth-env:the variable that holds the secret'
      '--allow-private-network:let it reach private and loopback addresses'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'tools init -') candidates=(
      '--all:also those whose variable is not set'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'permissions 0') candidates=(
      'list:list what the model may do without asking'
      'revoke:revoke one permission, or all') ;;
    'permissions revoke 0') candidates=(
      history
      read
      sandbox
      console) ;;
    'flag -') candidates=(
      '--right:note that it was right'
      '--disable-pattern:disable the pattern that routed it'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'mcp -') candidates=(
      '-m:the model; its provider is inferred, or named as in ollama/ID'
      '--model:the model; its provider is inferred, or named as in ollama/ID'
      '-y:approve HTTP and MCP tool calls; never console commands'
      '--yes:approve HTTP and MCP tool calls; never console commands'
      '--allow:grant history, read or sandbox without a prompt'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'mcp add -') candidates=(
      '--env:pass this variable to the command; repeatable'
      '--header:a header for the URL; may hold ${NAME}; repeatable'
      '--timeout:for its start (default 15) and each call (default 30)'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'mcp 0') candidates=(
      'add:use an MCP server'"'"'s tools; -- precedes a command'
      'list:list MCP servers and their tools'
      'remove:delete an MCP server'
      'import:add the servers in an mcpServers file') ;;
    'mcp list -') candidates=(
      '--refresh:start each server, and fetch its tools again'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'mcp remove 0') candidates=(
      @mcp_servers) ;;
    'mcp import -') candidates=(
      '--overwrite:replace servers of the same name'
      '-y:import without asking'
      '--yes:import without asking'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'telemetry 0') candidates=(
      status
      on
      off) ;;
    'usage -') candidates=(
      '--since:from this day on: YYYY-MM-DD, today, yesterday or 7d'
      '--json:print one JSON object'
      '-d:show each step, and tracebacks'
      '--debug:show each step, and tracebacks'
      '-h:show this help'
      '--help:show this help') ;;
    'daemon 0') candidates=(
      'status:show whether the daemon is running'
      'stop:stop the daemon') ;;
    'help 0') candidates=(
      tools
      permissions
      regex
      mcp
      schema
      usage
      models
      keys
      shell
      telemetry
      pipes
      key
      options) ;;
    --format) candidates=(
      markdown
      md
      json) ;;
    --allow) candidates=(
      history
      read
      sandbox) ;;
    -t | --tools) candidates=(
      dice
      console) ;;
    --length) candidates=(
      short
      long
      default) ;;
    --style) candidates=(
      professional
      friendly
      genz
      default) ;;
    --method) candidates=(
      get
      post
      put
      patch
      delete) ;;
    --auth-type) candidates=(
      bearer
      header) ;;
    *) return 1 ;;
  esac
}
