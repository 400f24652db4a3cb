"""Makes sampling.json, chat.json and real_chat.json: what Transformers keeps, formats and generates.

The templates here write a user's turn as each family's published one does, and leave out tools and replies.
"""

import numpy as np
import torch
from outputs import save
from tiny import uniform
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = [
    (1, 1, 1), (1, 40, 1), (0.7, 5000, 1), (1, 0, 0.9), (0.3, 0, 0.95), (2, 0, 0.5),
    (1, 0, 1e-9), (0.8, 50, 0.8), (1.5, 3000, 0.99), (1, 10**6, 1),
]  # fmt: skip


def kept_sets():
    for vocab in (7, 275, 151936):
        logits = 4 * (uniform("a", vocab) + uniform("b", vocab) + uniform("c", vocab) * np.float32(2))
        for temperature, top_k, top_p in SETTINGS:
            scores = TemperatureLogitsWarper(float(temperature))(
                None, torch.from_numpy(logits).double()[None]
            )
            if top_k:
                scores = TopKLogitsWarper(top_k)(None, scores)
            if top_p < 1:
                scores = TopPLogitsWarper(top_p)(None, scores)
            kept = scores[0].isfinite().numpy()
            least = logits[kept].min()
            assert kept[logits > least].all()
            yield {
                "name": f"{vocab} tokens at {temperature}, k {top_k}, p {top_p}",
                "vocab": vocab,
                "temperature": temperature,
                "top_k": top_k,
                "top_p": top_p,
                "least": float(least),
            }


def each_turn(body):
    return "{% for message in messages if message.role == 'user' %}" + body + "{% endfor %}"


SYSTEM = (
    "{% if messages[0].role == 'system' %}{% set system_message = messages[0].content %}"
    "{% else %}{% set system_message = ABSENT %}{% endif %}"
)
CHATML = (
    "{% for message in messages %}"
    r"{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n' }}{% endfor %}"
)
CHATML_REPLY = r"{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}"
QWEN_TOOLS = r"{# It's unused. #}{% if tools %}{{ '<|im_start|>system\n' }}{% endif %}"
QWEN_SYSTEM = (
    "{% if messages[0].role == 'system' %}"
    r"{{ '<|im_start|>system\n' + messages[0].content + '<|im_end|>\n' }}"
)
QWEN_USER = each_turn(r"{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>' + '\n' }}")
LLAMA3 = (
    r"'<|start_header_id|>' + message['role'] + '<|end_header_id|>\n\n'"
    " + message['content'] | trim + '<|eot_id|>'"
)
LLAMA3_REPLY = r"{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}"


def mistral(before, after):
    return (
        "{{ bos_token }}"
        + SYSTEM.replace("ABSENT", "none")
        + each_turn(
            "{% if system_message is none %}{{ 'OPEN' + message.content + 'CLOSE' }}{% else %}"
            r"""{{- "OPEN" + system_message + "\n\n" + message["content"] + "CLOSE" -}}{% endif %}"""
        )
        .replace("OPEN", before)
        .replace("CLOSE", after)
    )


TEMPLATES = {
    "ChatML": CHATML + CHATML_REPLY + "{% endif %}",
    "ChatML with a BOS and a default": "{{ bos_token }}{% if messages[0].role != 'system' %}"
    "{{ \"<|im_start|>system\nYou're well-read.<|im_end|>\n\" }}{% endif %}"
    + CHATML + CHATML_REPLY + "{% endif %}",
    "Qwen2.5": QWEN_TOOLS + QWEN_SYSTEM
    + r"{% else %}{{ '<|im_start|>system\nBe kind.<|im_end|>\n' }}{% endif %}"
    + QWEN_USER + CHATML_REPLY + "{% endif %}",
    "Qwen3": QWEN_TOOLS + QWEN_SYSTEM + "{% endif %}" + QWEN_USER + CHATML_REPLY
    + "{% if enable_thinking is defined and enable_thinking is false %}"
    r"{{ '<think>\n\n</think>\n\n' }}{% endif %}{% endif %}",
    "Llama 3": "{{ bos_token }}{% for message in messages %}{% set content = " + LLAMA3
    + " %}{{ content }}{% endfor %}" + LLAMA3_REPLY,
    "Llama 3.1": "{{ bos_token }}{% set date_string = '26 Jul 2024' %}" + SYSTEM.replace("ABSENT", "''")
    + r"{{ '<|start_header_id|>system<|end_header_id|>\n\n' }}{{ 'Cutting Knowledge Date: December 2023\n' }}"
    r"{{ 'Today Date: ' + date_string + '\n\n' }}{{ system_message | trim }}<|eot_id|>"
    + each_turn("{{ " + LLAMA3 + " }}") + LLAMA3_REPLY,
    "Llama 2": SYSTEM.replace("ABSENT", "false") + each_turn(
        "{% set content = message.content if system_message is false else "
        r"'<<SYS>>\n' + system_message + '\n<</SYS>>\n\n' + message['content'] %}"
        "{{ bos_token + '[INST] ' + content.strip() + ' [/INST]' }}"
    ),
    "Mistral with no system message": "{{ bos_token }}"
    + each_turn("{{ '[INST] ' + message['content'] + ' [/INST]' }}"),
    "Mistral v1": mistral(" [INST] ", " [/INST]"),
    "Mistral v3": mistral("[INST] ", "[/INST]"),
    "Mistral Nemo": mistral("[INST]", "[/INST]"),
    "Mistral v7": "{{ bos_token }}{% for message in messages %}{% if message.role == 'user' %}"
    "{{ '[INST] ' + message['content'] + '[/INST]' }}{% else %}"
    "{{ '[SYSTEM_PROMPT] ' + message['content'] + '[/SYSTEM_PROMPT]' }}{% endif %}{% endfor %}",
    "Falcon": SYSTEM.replace("ABSENT", "''") + "{{ system_message.strip() }}" + each_turn(
        r"{{ '\n\nUser: ' + message['content'].strip().replace('\r\n', '\n').replace('\n\n', '\n') }}"
    ) + r"{{ '\n\nAssistant:' }}",
}  # fmt: skip
CHATS = [(None, "\u00a0 one\r\n\r\ntwo\n\n\nthree\u2003\x1c\n"), (" Be brief. \n", " Why? "), ("", "\n")]


def conversation(system, user):
    opening = [] if system is None else [{"role": "system", "content": system}]
    return [*opening, {"role": "user", "content": user}]


def prompts(tokenizer):
    for name, template in TEMPLATES.items():
        for system, user in CHATS[:1] if "no system" in name else CHATS:
            prompt = tokenizer.apply_chat_template(
                conversation(system, user), chat_template=template, add_generation_prompt=True, tokenize=False
            )
            yield {"name": name, "template": template, "system": system, "user": user, "prompt": prompt}


def replies():
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM2)
    model = AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    for system, user in (None, "What is the capital of France?"), ("Answer in one word.", "Is ice cold?"):
        prompt = tokenizer.apply_chat_template(
            conversation(system, user), add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**prompt, do_sample=False, max_new_tokens=16)[0].tolist()
        length = prompt["input_ids"].shape[1]
        yield {"name": user, "system": system, "tokens": tokens[:length], "reply": tokens[length:]}


if __name__ == "__main__":
    torch.set_num_threads(1)
    save("sampling.json", list(kept_sets()))
    save("chat.json", list(prompts(AutoTokenizer.from_pretrained(SMOLLM2, bos_token="<|endoftext|>"))))
    save("real_chat.json", list(replies()))
