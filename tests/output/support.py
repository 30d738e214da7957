from q.output.markdown.renderer import MarkdownRenderer


def render_markdown(chunks, columns=80):
    renderer = MarkdownRenderer(lambda: columns)
    return "".join(map(renderer.render_chunk, chunks)) + renderer.flush_pending()
