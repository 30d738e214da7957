def test_daemon_status_names_log(run_q, home_directory):
    assert f"Log: {home_directory}/" in run_q("daemon", "status").stdout
