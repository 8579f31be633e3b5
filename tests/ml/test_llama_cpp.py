"""The protocol, against a real llama.cpp server. `make test-llama` installs one and runs this.

The model has random weights. Only the server's grammar, built from our schema, makes it write JSON.
"""

import os
import subprocess
from contextlib import suppress
from typing import Literal

import numpy as np
import pytest
from pydantic import BaseModel

from decisions import http_client
from decisions.ml.connection import check_connection, save_connection
from decisions.ml.language_model import LanguageModelFailed, Prompt, ask
from decisions.projects import SettingsChange, update_project
from tests.support.server import free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.no_repeat]
KEY, CONTEXT, WIDTH = "sk-llama", 1024, 32


class Finding(BaseModel):
    decision: Literal[1, 2]
    kind: Literal["number", "rival"] | None


class Answer(BaseModel):
    finding: Finding


def write_model(path):
    import gguf

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kinds = gguf.TokenType
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256])
    shapes = {"token_embd": (len(tokens), WIDTH), "output_norm": (WIDTH,)}
    shapes |= {f"blk.0.{name}_norm": (WIDTH,) for name in ("attn", "ffn")}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        shapes[f"blk.0.{name}"] = (WIDTH, WIDTH)
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", random.standard_normal(shape, dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def is_ready(address):
    with suppress(http_client.NoReply):
        reply = http_client.send("GET", f"{address}/health", headers={}, seconds=5, most_bytes=999)
        return reply.status == 200


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    if not (program := os.environ.get("LLAMA_SERVER")):
        pytest.skip("needs llama.cpp: run `make test-llama`")
    model, port = tmp_path_factory.mktemp("llama") / "tiny.gguf", free_port()
    write_model(model)
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c {CONTEXT} -np 1 -t 1"
    server = subprocess.Popen([program, "-m", model, "--chat-template", "chatml", *options.split()])
    try:
        wait_until(lambda: server.poll() is not None or is_ready(f"http://127.0.0.1:{port}"))
        assert server.poll() is None
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def answer(llama_url, project, owner):
    save_connection(url=llama_url, model="tiny", password=KEY)
    update_project(project, SettingsChange(check_method="language_model"))
    return lambda text: ask(project, Prompt("check", "Judge.", "[]", text), Answer, user=owner)


def test_the_server_follows_our_schema_and_reports_tokens(answer, project):
    check_connection()
    assert answer("x" * 200).finding.decision in (1, 2)
    usage = project.language_model_usage.get()
    assert usage.input_tokens > 200  # this model's tokens are bytes; an estimate would be about 50
    assert usage.calls == 1 and usage.output_tokens > 0


def test_a_wrong_key_is_reported(answer, llama_url):
    save_connection(url=llama_url, model="tiny", password="wrong")
    with pytest.raises(LanguageModelFailed, match="HTTP 401"):
        check_connection()


def test_a_request_beyond_the_context_fails_alone(answer, caplog):
    with pytest.raises(LanguageModelFailed, match="HTTP 400"):
        answer("x" * 2 * CONTEXT)
    assert "context" in caplog.text
    assert answer("Short").finding.decision in (1, 2)
