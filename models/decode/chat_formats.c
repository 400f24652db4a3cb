/* A mark is a whole expression that writes a turn, not just a token's name: many templates share a family's
 * tokens and differ in what they put around them, and a wrong prompt would go unnoticed. */
#include "models/decode/chat_formats.h"

#include "kernels/core/common.h"

#include <string.h>

#define CHATML                                                                                               \
    .system_open = "<|im_start|>system\n", .system_close = "<|im_end|>\n",                                   \
    .user_open = "<|im_start|>user\n", .tail = "<|im_end|>\n<|im_start|>assistant\n", .end = "<|im_end|>"
#define CHATML_REPLY "{%ifadd_generation_prompt%}{{'<|im_start|>assistant\n'}}"

#define LLAMA3_HEADER(role) "<|start_header_id|>" role "<|end_header_id|>\n\n"
#define LLAMA3                                                                                               \
    .system_close = "<|eot_id|>", .user_open = LLAMA3_HEADER("user"),                                        \
    .tail = "<|eot_id|>" LLAMA3_HEADER("assistant"), .end = "<|eot_id|>", .trim = RIDGE_TRIM_EACH
#define LLAMA3_TURN                                                                                          \
    "'<|start_header_id|>'+message['role']+'<|end_header_id|>\n\n'+message['content']|trim+'<|eot_id|>'"

/* Mistral's versions differ in their spaces. */
#define MISTRAL(open, close)                                                                                 \
    {                                                                                                        \
        .marks = {"{{'" open "'+system_message+'\n\n'+message['content']+'" close "'}}"}, .head = (open),    \
        .system_open = "", .system_close = "\n\n", .tail = (close)                                           \
    }

static const ridge_chat_format formats[] = {
    /* SmolLM2, Qwen2 and most fine-tunes; Qwen2.5; Qwen3. */
    {.marks = {"{{'<|im_start|>'+message['role']+'\n'+message['content']+'<|im_end|>'+'\n'}}",
               CHATML_REPLY "{%endif%}"},
     CHATML},
    {.marks = {"{{'<|im_start|>'+message.role+'\n'+message.content+'<|im_end|>'+'\n'}}", "{%iftools%}",
               CHATML_REPLY "{%endif%}"},
     CHATML},
    {.marks = {"{{'<|im_start|>system\n'+messages[0].content+'<|im_end|>\n'}}{%endif%}", "{%iftools%}",
               CHATML_REPLY "{%ifenable_thinkingisdefinedandenable_thinkingisfalse%}"
                            "{{'<think>\n\n</think>\n\n'}}{%endif%}{%endif%}"},
     CHATML},
    /* Qwen3's instruct models, which do not think. */
    {.marks = {"{{'<|im_start|>system\n'+messages[0].content+'<|im_end|>\n'}}{%endif%}", "{%iftools%}",
               CHATML_REPLY "{%endif%}"},
     CHATML},

    /* Llama 3.1 to 3.3; Llama 3. */
    {.marks = {LLAMA3_TURN,
               "{{'Cutting Knowledge Date: December 2023\n'}}{{'Today Date: '+date_string+'\n\n'}}",
               "{%setdate_string='26 Jul 2024'%}"},
     .system_open =
         LLAMA3_HEADER("system") "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n",
     .always_system = true,
     LLAMA3},
    {.marks = {"{%setcontent=" LLAMA3_TURN "%}", "{{'" LLAMA3_HEADER("assistant") "'}}"},
     .system_open = LLAMA3_HEADER("system"),
     LLAMA3},

    /* Llama 2. Some fine-tunes switch on a system message of their own. */
    {.marks = {"'<<SYS>>\n'+system_message+'\n<</SYS>>\n\n'+message['content']",
               "'[INST] '+content.strip()+' [/INST]'", "{%setsystem_message=false%}"},
     .unless = "true==true",
     .head = "[INST] ",
     .system_open = "<<SYS>>\n",
     .system_close = "\n<</SYS>>\n\n",
     .tail = " [/INST]",
     .trim = RIDGE_TRIM_JOINED},

    MISTRAL(" [INST] ", " [/INST]"),
    MISTRAL("[INST] ", "[/INST]"),
    MISTRAL("[INST]", "[/INST]"),
    {.marks = {"{{'[SYSTEM_PROMPT] '+message['content']+'[/SYSTEM_PROMPT]'}}",
               "{{'[INST] '+message['content']+'[/INST]'}}"},
     .system_open = "[SYSTEM_PROMPT] ",
     .system_close = "[/SYSTEM_PROMPT]",
     .user_open = "[INST] ",
     .tail = "[/INST]"},
    {.marks = {"{{'[INST] '+message['content']+' [/INST]'}}"},
     .unless = "system",
     .head = "[INST] ",
     .tail = " [/INST]"},

    /* Falcon. */
    {.marks = {"{{system_message.strip()}}",
               ": '+message['content'].strip().replace('\r\n','\n').replace('\n\n','\n')}}",
               "{{'\n\nAssistant:'}}"},
     .system_open = "",
     .system_close = "",
     .user_open = "\n\nUser: ",
     .tail = "\n\nAssistant:",
     .end = "\nUser:",
     .trim = RIDGE_TRIM_EACH,
     .single_breaks = true},
};

/* Copies the string that starts at *at, and leaves *at on its last character. */
static char *squeeze_string(char *out, const char **at)
{
    const char *c = *at;
    *out++ = '\'';
    for (; c[1] && c[1] != **at; c++) {
        bool escape = c[1] == '\\' && c[2];
        c += escape;
        *out++ = (char)(escape && c[1] == 'n' ? '\n' : escape && c[1] == 'r' ? '\r' : c[1]);
    }
    if (c[1])
        *out++ = '\'';
    *at = c[1] ? c + 1 : c;
    return out;
}

void ridge_chat_squeeze(char *out, const char *source)
{
    bool in_tag = false;
    for (const char *c = source; *c; c++) {
        if (!in_tag && c[0] == '{' && c[1] == '#') {
            c = strstr(c + 2, "#}");
            if (!c)
                break;
            c++;
        } else if (in_tag && (*c == '\'' || *c == '"')) {
            out = squeeze_string(out, &c);
        } else if (!strchr(" \t\r\n-", *c)) {
            in_tag = in_tag ? !(c[1] == '}' && strchr("%}", *c)) : *c == '{' && (c[1] == '%' || c[1] == '{');
            *out++ = *c;
        }
    }
    *out = '\0';
}

const ridge_chat_format *ridge_chat_recognize(const char *squeezed)
{
    for (const ridge_chat_format *format = formats; format < formats + RIDGE_COUNT(formats); format++) {
        bool fits = !format->unless || !strstr(squeezed, format->unless);
        for (size_t i = 0; fits && i < RIDGE_COUNT(format->marks) && format->marks[i]; i++)
            fits = strstr(squeezed, format->marks[i]) != NULL;
        if (fits)
            return format;
    }
    return NULL;
}
