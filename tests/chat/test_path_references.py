def test_tab_completes_path_and_attaches_it_to_one_message(start_chat, model_server, home_directory):
    (home_directory / "src").mkdir()
    (home_directory / "src/my cart.py").write_text("total = 1")
    chat = start_chat()
    assert "Attached: src/my cart.py" in chat.send_line("read @sr\tm\t")
    assert "total = 1" in model_server.requests[0].last_message_content
    chat.send_line("thanks")
    assert model_server.requests[1].last_message_content == "thanks"
