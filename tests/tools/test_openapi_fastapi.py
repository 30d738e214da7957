"""Importing and calling a real FastAPI application."""

import json
import socket
import threading
from typing import Annotated, Literal

import pytest
import uvicorn
from fastapi import Depends, FastAPI, Form, Header, Query, Request, UploadFile
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import BaseModel

from tests.support.server import ToolCallResponse

TEXT = 'a&b=c "é" %41+{{env.SHOP_KEY}}'
API_KEY = "shop-key-0123456789"


class Category(BaseModel):
    name: str
    parent: "Category | None" = None


class Order(BaseModel):
    title: str
    quantity: int = 1
    category: Category | None = None


def create_application():
    application = FastAPI(title="Shop")

    @application.get("/stores/{store}/orders", operation_id="listOrders")
    def list_orders(
        store: str,
        credentials: Annotated[object, Depends(HTTPBearer())],
        ids: Annotated[list[int] | None, Query()] = None,
        state: Literal["open", "paid"] = "open",
        page_size: Annotated[int, Query(alias="page[size]")] = 20,
        x_trace_id: Annotated[str | None, Header()] = None,
    ):
        """List the orders of a store."""
        return [store, ids, state, page_size, x_trace_id, credentials.credentials == API_KEY]

    @application.post("/orders", operation_id="createOrder")
    def create_order(order: Order, key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))]):
        return [order.model_dump(exclude_unset=True), key == API_KEY]

    @application.post("/notes", operation_id="createNote")
    def create_note(request: Request, text: Annotated[str, Form()], attachment: UploadFile | None = None):
        return [text, attachment, request.headers["content-type"].partition(";")[0]]

    @application.post("/files", operation_id="uploadFile")
    def upload_file(file: UploadFile):
        return file.filename

    return application


@pytest.fixture(scope="module")
def description_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_application(), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/openapi.json"
        server.should_exit = True
        thread.join()


@pytest.fixture
def import_result(run_q, description_url):
    options = ("--include", "*", "--auth-env", "SHOP_KEY", "--allow-private-network", "--yes")
    return run_q("tools", "import", description_url, *options)


def test_tools_call_the_application(run_q, import_result):
    def call_tool(name, *inputs):
        result = run_q("tools", "test", name, "--input", *inputs, SHOP_KEY=API_KEY)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    assert import_result.stdout == "imported: 3 added, 0 skipped, 1 invalid\n"
    assert "uploadFile (POST /files) is not imported: its body field 'file' is a file" in import_result.stderr
    assert call_tool("list_orders", f"store={TEXT}") == [TEXT, None, "open", 20, None, True]
    inputs = ("store=a", "ids=[1, 2]", "state=paid", "page[size]=5", "x-trace-id=t1")
    assert call_tool("list_orders", *inputs) == ["a", [1, 2], "paid", 5, "t1", True]
    category = {"name": "a", "parent": {"name": "b", "parent": None}}
    order = {"title": TEXT, "category": category}
    assert call_tool("create_order", f"title={TEXT}", f"category={json.dumps(category)}") == [order, True]
    assert call_tool("create_note", f"text={TEXT}") == [TEXT, None, "multipart/form-data"]


def test_model_call_other_than_get_needs_approval(run_q, import_result, model_server):
    for options, is_sent in (((), False), (("--yes",), True)):
        model_server.responses = [ToolCallResponse([("create_order", {"title": "Mug", "quantity": 2})]), "Done."]
        run_q("--no-context", *options, "order two mugs", SHOP_KEY=API_KEY)
        assert ('"quantity":2},true]' in model_server.requests[-1].body["messages"][-1]["content"]) == is_sent


def test_address_guard_applies_without_the_option(run_q, description_url):
    assert run_q("tools", "import", description_url, "--auth-env", "SHOP_KEY", "--yes").returncode == 0
    result = run_q("tools", "test", "list_orders", "--input", "store=a", SHOP_KEY=API_KEY)
    assert (result.returncode, "--allow-private-network" in result.stderr) == (1, True)
