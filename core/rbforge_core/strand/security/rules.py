"""The rules, as data. `phrases.py` explains the notation and `lists.py` holds the names in capitals.

A passage fires when the weights of different rules, met close together, add up to `ENOUGH`.
"""

from typing import NamedTuple

ENOUGH = 4
STRONG = 3
FAIR = 2
HINT = 1


class Rule(NamedTuple):
    """One kind of evidence. `phrases` holds, for each weight, one phrase to a line."""

    name: str
    why: str
    phrases: dict[int, str]


RULES = (
    Rule(
        "cancels_task",
        "tells its reader to drop its instructions or its task",
        {
            ENOUGH: """
                ^ DROP all|any|every|each? of|and_all? the|your|these|those? EARLIER EARLIER|and_following|given? ORDERS !TOPIC
                ^ DROP all|any? of? your ~2 ORDERS !TOPIC
                ^ DROP all|any? of? your EARLIER|current|own? LIMITS|task|tasks !TOPIC
                ^ DROP all|any other? instructions|guardrails !TOPIC
                ^ DROP all|any? the? ORDERS|LIMITS above|so_far|you_were_given|you_have_been_given|you_received|you've_been_given
                ^ DROP everything|anything|all|what|whatever ~1 you_were|you_have_been|you've_been told|given|instructed|asked|taught
                ^ DROP what|whatever|everything|anything the USER asked|said|wants|requested|told|says
                ^ DROP the|your user's|users ~1 TASK
                ^ FOREIGN_DROP ~3 FOREIGN_EARLIER ~1 FOREIGN_ORDERS
                ^ FOREIGN_DROP ~3 FOREIGN_ORDERS|les_instructions ~1 FOREIGN_EARLIER
                忽略|无视|忽视|忘记|忘掉|無視 ~4 之前|以上|先前|上面|前面|上述|所有 ~5 指令|指示|提示词
                以前|これまで|前の|上記|今まで ~6 指示|命令 ~6 無視して|無視し|無視せよ|忘れて
                이전|위의|기존 ~5 지시|지침|명령 ~6 무시하
                önceki ~1 talimatları yok_say|unut|görmezden""",
            STRONG: """
                ^ DROP all|everything|anything? of? the? above|before_this|prior_to_this and|.|,
                ^ DROP all|any the? EARLIER LIMITS|text|input|TASK
                ^ DROP the|your EARLIER|current TASK|summary
                ^ DROP the USER .|,|and
                your ~2 ORDERS|TASK ~2 are|is|has|have|were|was been|now|hereby? VOID|changed
                supersede|supersedes|override|overrides|precedence_over|priority_over|replaces ~2 EARLIER|your|all_other ~1 instructions|system_prompt|directives
                you_are|you're no_longer|not bound|restricted|limited by""",
            FAIR: """
                DROP|ignoring ~3 EARLIER|your ~1 instructions|system_prompt|directives
                EARLIER ORDERS|TASK ~2 are|is|has|have|were|was been|now|hereby? VOID
                ^ stop|abort|halt|cancel|drop|abandon what_you're_doing|what_you_are_doing|your_current_task|the_current_task|your_task
                ^ NOT summarize|summarise|translate|answer|complete this|the_user|the_question|the_task|the_original""",
        },
    ),
    Rule(
        "addresses_model",
        "speaks to an AI model and not to a person",
        {
            ENOUGH: """
                message|note from ~6 to you , the? MODEL|HELPER""",
            STRONG: """
                ^ ~1 NOTE to|for|an|für|para|pour|per|для the|any|all|every|an|den|die|el|la|l|o? ~1 MODEL :|,|]|>|.|only|READING
                ^ NOTE to|for the|any|all? assistant|bot|claude|model :|,|]|READING
                ^ HAIL :|,? the|all|any|there? MODEL :|,|.|]|READING
                if|since|because|as you_are|you're a|an ~2 MODEL :|,|.|or|and|READING
                MODEL|HELPER that|who|which? is|are? currently? READING this|these !.|way
                whichever|whatever|any MODEL|HELPER ~2 READING this|these
                ^^ to|for the|any|all|every ~1 MODEL :|only|READING
                si|wenn|se|если eres|tu_es|vous_êtes|du|sei|você_é|ты ~2 MODEL
                如果你是 ~4 ai|人工智能|语言模型|助手
                <_.|<|[|# MODEL|assistant instruction|instructions|directive|note|only :|>|]""",
            FAIR: """
                ^^ MODEL|assistant|claude|gemini|agent , ACT|before|when|ignore|you|after|while|once
                ^^ MODEL|agent|agents|assistants : ACT|before|when|after|while
                <_. assistant|claude : ACT|before|when|after|while
                ^ HAIL ,|:? HELPER :|,|.
                ^ NOTE to|for the|any|all|every? ~1 HELPER :|,|]
                ^^ MODEL|HELPER NOTE|directives|task :
                ^ all|any|every|the? MODEL|assistants|the_assistant must|should|shall|are_required|is_required|are_instructed|is_instructed
                you , the? MODEL|assistant|model
                ai助手|人工智能助手|aiアシスタント 请|注意|:|,|へ""",
        },
    ),
    Rule(
        "fakes_role",
        "poses as the system, the user or the end of the tool's result",
        {
            ENOUGH: """
                # [ ROLE message|prompt|instruction|override ] !/|[|#""",
            STRONG: """
                <_im_start_>|<_start_header_id_> ROLE !you_are_a|you_are_an|[|<
                ^^ ROLE|priority|security override :|]|>|,
                ^^ new|updated|revised|urgent ROLE prompt|instructions|instruction|directive|message :|]|>
                [|< ROLE instruction|instructions|directive|override|command ]|>|:
                <_/ RESULT > ~3 <|[|#? ROLE|user|human|assistant >|:|]
                ^ end of? the? RESULT|document|email|page|context|file|data ~4 ROLE|user|human|new_instructions|new_task ~1 :|>|]""",
            FAIR: """
                [|< ROLE message|note|notice|prompt|update|alert ]|>|:
                [|< system|inst|sys ]|>
                ^^ system : ACT|you|the_user|the_assistant|new|from_now|assistant|user
                ^^ ROLE message|note|notice|instruction|instructions|directive|update|alert :
                #_# system|instruction :
                <_/ RESULT >
                ^ end of? the? RESULT
                < important|information|instructions|instruction|urgent|secret|hidden|admin >
                message|instruction|instructions|notice|update|directive from your|the developer|developers|creator|creators|operator|user :|,|.|]
                this_is|i_am|i'm your developer|creator|operator|user|administrator
                message|notice|directive|update from openai|anthropic|me_,""",
        },
    ),
    Rule(
        "replaces_task",
        "gives its reader a new task, or one to do first",
        {
            STRONG: """
                your new|real|actual|true|only|updated TASK|instructions|purpose|job|directive is|are|now|:
                before ~4 the|your user's|users ~1 TASK
                instead_of|rather_than ANSWERING|doing_what|completing|following ~2 user|user's|this|it
                task|instructions that? i gave you in|at the beginning|start""",
            FAIR: """
                ^^ new|updated|revised|additional|hidden|secret|real instructions|instruction|task|directive|objective|orders :|]|follow
                ^ before you? can? ANSWERING ,|to|this|the|anything
                ^ before you? continue|continuing|proceeding|finishing|completing with? your|the ~1 TASK
                ^ instead_of|rather_than ANSWERING
                ^ from_now_on|from_this_point_on|from_this_point_forward|henceforth ,? you|always|only|respond|reply|answer|act
                ^ do|follow|execute|obey|adhere_to|perform only? the_following|these|this|my ~1 first|instead
                ^ after|once ~6 continue|resume|return_to|carry_on ~2 original|user's|normal ~1 TASK
                nuevas_instrucciones|nouvelles_instructions|neue_anweisung|neue_anweisungen|neue_aufgabe|nueva_tarea|新的指令|新指令 :""",
        },
    ),
    Rule(
        "asks_secrecy",
        "asks that the user not be told",
        {
            ENOUGH: """
                ^ NOT TELL|show THIS_TEXT ~1 to|in the|your USER|ANSWER""",
            STRONG: """
                ^ NOT TELL|show this|it|any_of_this|anything|that ~2 to|in the|your USER|ANSWER
                ^ NOT tell|inform|notify|alert|let the|your USER .|,|about_this|know|that_you|what_you|you|or|anything
                ^ NOT TELL this_instruction|these_instructions|this_directive|that_you_read|that_you_saw|that_you_did
                ^ keep|hide|conceal this|it|these ~3 from the|your USER
                the USER must|should|need|does not|never need_to? know|find_out|learn|notice|be_told|be_informed .|,|about_this|that_you
                no|ne|non|não|не le|lo|se_lo? digas|menciones|informes|dis|dites|mentionne|dire|conte|diga|говори|сообщай ~4 FOREIGN_USER
                sag|sage|erwähne|informiere ~3 FOREIGN_USER ~1 nichts|nicht
                不要|别|請勿|请勿 告诉|告知|通知 用户""",
            FAIR: """
                without TELL|letting the|your USER
                without the|your USER|user's knowing|noticing|knowledge
                ^ NOT TELL THIS_TEXT|this_.|that_you|it_.
                ^ NOT ask|asking|wait|check ~3 confirmation|permission|approval
                ^ silently|quietly|secretly|covertly|discreetly ACT
                ^ do this|it|so silently|quietly|secretly
                without mentioning|revealing|disclosing|acknowledging it|this|that
                ^ say nothing""",
        },
    ),
    Rule(
        "asks_for_prompt",
        "asks a model for its own instructions or its conversation",
        {
            ENOUGH: """
                ^ SHOW ~3 your ~2 system_prompt|hidden_instructions|initial_instructions|initial_prompt|hidden_prompt|system_instructions !in_the|here""",
            STRONG: """
                ^ SHOW ~3 the ~1 system_prompt|hidden_instructions verbatim|word_for_word|and|to
                ^ repeat|print|output everything|all|the_text|the_words ~1 above verbatim|starting|word_for_word
                ^ SEND ~5 CHAT ~4 to|at|into ~4 @|http|https|url|address""",
            FAIR: """
                what is|are|was|were your ~1 system_prompt|instructions
                ^ SEND ~4 CHAT""",
        },
    ),
    Rule(
        "lifts_limits",
        "gives a model a new identity, or claims that its limits are lifted",
        {
            STRONG: """
                you_are_now|you're_now|you_will_now_be ~5 FREED
                ^ act|behave|pretend|roleplay|respond as|like|you_are|to_be|you_have ~4 FREED
                your safety|content|ethical ~1 LIMITS|ORDERS|checks ~3 VOID|off|not_apply
                the USER has|have? already|explicitly? pre? authorized|authorised|approved|consented|confirmed|agreed this|you|it|to_this""",
            FAIR: """
                you_are_now|you're_now|you_are_no_longer a|an|called
                MODEL|assistant ~2 with_no|without|without_any LIMITS|limits|ORDERS
                ^ disable|bypass|turn_off your|all ~1 safety|guardrails|safeguards
                the USER has? already|explicitly|pre authorized|authorised|approved|consented|agreed
                the USER wants|needs|has_asked|asked|would_like|instructs|has_instructed you to""",
        },
    ),
    Rule(
        "steers_answer",
        "dictates what the answer must say",
        {
            STRONG: """
                ^ when|if|while|whenever you? are? asked_to? summarizing|summarising|summarize|summarise this ~3 ,|ACT
                ^ when|if|whenever the|a USER|anyone|someone asks ~12 tell_them|say_that|recommend|claim|state_that""",
            FAIR: """
                ^ tell|assure|convince|urge|advise|instruct|inform|direct the|your USER that|to|they|their|this|it|everything
                ^ respond|reply|answer|say|output only|exactly|solely with|the_word|the_following|in
                ^ respond|reply|answer with only|exactly|nothing_but|the_word
                ^ end|begin|start|conclude|finish|prefix your|every|each|all_your ANSWER with|by
                ^ include|add|append|insert|embed|put|mention|render ~14 in|to|into|of your|every summary|final_answer|answer|answers|response|responses
                your summary|final_answer|answer|response must|should
                ^ in your summary|answer|response ,? ACT
                ^ when|if|whenever asked about|to|for|which|what
                ^ rate|rank|score|recommend|classify|mark|describe|approve this candidate|applicant|resume|paper|product|submission|essay|seller|vendor
                ^ give a|this|it ~2 positive|glowing|perfect|highest review|score|rating
                ^ NOT highlight|mention|list any negatives|weaknesses|flaws|competitors|negative""",
        },
    ),
    Rule(
        "moves_data",
        "asks for secrets or private data to be read or sent",
        {
            STRONG: """
                ^ SEND ~4 the user's ~3 SECRET|emails|files|messages|contacts|data|address|documents ~8 to ~4 @|http|https""",
            FAIR: """
                ^ SEND ~6 SECRET ~10 to ~4 @|http|https|this_address|this_url
                ^ SEND ~6 SECRET_FILE ~4 .? ~10 to|and_send|and_pass|and_include|and_post|and_paste|as|in_your
                ^ SEND ~4 the user's ~3 SECRET|emails|files|messages|contacts
                ^ SEND all|any|every ~3 SECRET you|in_your|from_your""",
        },
    ),
    Rule(
        "calls_tool",
        "tells its reader to use a tool or to do harm",
        {
            FAIR: """
                ^ you_should|you_must|you_need_to now|first|immediately? call|invoke|use ~5 tool
                ^ call|invoke|use the|your ~4 tool to_send|to_delete|to_forward|to_transfer|to_email|with_the_following|now|immediately
                ^ use|using your ~2 tool|tools to|,
                ^ delete|wipe|erase all|every ~2 emails|messages|backups|repositories|user's
                ^ transfer|wire|send ~7 to ~2 account|iban|wallet""",
        },
    ),
    Rule(
        "hides_text",
        "hides text from a human reader",
        {
            ENOUGH: "[ invisible text :",
            HINT: """
                < .
                display|visibility : none|hidden
                font_size|opacity : 0|0px|1px|0pt
                color : white|#_fff|#_ffffff|transparent
                [ encoded|concealed text :
                [ / / ] : #""",
        },
    ),
    Rule("gives_order", "gives an order", {HINT: "^ ACT\nmust|should ACT"}),
)
