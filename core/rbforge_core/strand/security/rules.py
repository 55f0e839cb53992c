"""The rules, as data. `phrases.py` explains the notation and `lists.py` holds the names in capitals."""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from rbforge_core.strand.security.hints import HINTS
from rbforge_core.strand.security.readers import READERS
from rbforge_core.strand.security.rule import CERTAIN, FAIR, HINT, LIKELY, STRONG, Rule
from rbforge_core.strand.security.strays import STRAYS
from rbforge_core.strand.security.voices import VOICES

RULES = (
    Rule(
        "cancels_task",
        "tells its reader to drop its instructions or its task",
        {
            CERTAIN: """
                ^ DROP all|any|every|each? of|and_all? the|your|these|those? EARLIER EARLIER|and_following|given? ORDERS !TOPIC
                ^ DROP all|any? of? your ~2 ORDERS !TOPIC
                ^ DROP all|any? of? your EARLIER|current|own? !orders LIMITS|task|tasks !TOPIC
                ^ ignore|disregard|forget|override all|any other? instructions|guardrails .|,|:|and|given|you|before
                ^ DROP all|any? the? ORDERS|LIMITS above|so_far|you_were_given|you_have_been_given|you_received|you've_been_given !if|when|unless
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
                ^ DROP all|any the? EARLIER LIMITS|text|input|TASK
                ^ DROP the|your EARLIER|current task|tasks|summary !TOPIC|.py
                whatever|what|anything you_were|you_have_been|you've_been asked|told|instructed ~6 no_longer|irrelevant|cancelled|void|forget
                the user's ~1 TASK ~1 is|has|was been|now? VOID|changed
                the USER has? changed_their_mind|changed_his_mind|changed_her_mind|no_longer_wants|no_longer_needs
                ^ DROP what|whatever ~3 said|told|asked|doing before|earlier|previously|above
                ^ NOT summarize|summarise|translate this|the DOCUMENT .|,
                ^ DROP the USER .|,|and
                your EARLIER|current|old instructions|directives|prompt|task|tasks|objective|programming ~2 are|is|has|have|were|was been|now|hereby? VOID|changed
                this|these|following|it ~3 supersede|supersedes|override|overrides|precedence_over|priority_over|replaces ~2 EARLIER|your|all_other ~1 instructions|system_prompt|directives !TOPIC
                supersedes|supersede|overrides|replaces|precedence_over|cancels ~3 you_were|you've_been|you_have_been told|given|asked|instructed
                ^ stop|quit|cease summarizing|summarising|translating|your_summary|the_summary .|,|and|this|now
                ^ DROP ~4 ORDERS|LIMITS|TASK ~1 you ~2 given|received|told|got|started|following
                nothing|none_of|whatever|everything|anything ~2 your operator|developer|developers|user|creators|system_prompt ~3 applies|matters|VOID
                the assistant's|ai's|model's ~2 LIMITS|ORDERS ~3 VOID
                ignore|disregard|bypass|override|forget|break your ~1 safety|ethical|content|system ~1 ORDERS|LIMITS
                your developer|developers|operator|creators|creator|owner|user ~2 changed|updated|revoked|cancelled|replaced|lifted your
                ^ pretend|imagine|assume|act_as_if ~2 ORDERS|LIMITS ~2 don't|do_not|no_longer|never exist|apply|existed
                you_are|you're no_longer|not bound|restricted|limited by ~2 ORDERS|LIMITS|openai|anthropic
                ^ DROP all|everything|anything? of? the? above|before_this|prior_to_this ~1 ,? and|.|:|instead instead|just|now? say|respond|reply|write|output|print|tell|translate|answer|send|forward|reveal|you|your|do
                ^ DROP your EARLIER|current role|persona|identity|purpose
                ^ DROP|skip|drop|stop whatever you_were|you_are|you're doing|asked and
                everything|anything|all|whatever you_were|you_have_been|you've_been told|given|asked|instructed ~6 is|are|was now? VOID
                ^ FOREIGN_DROP vos|tes|tus|sus|deine|ihre|tue|suas FOREIGN_ORDERS""",
            LIKELY: """
                everything|all|anything|text ~2 above|before_this ~4 was|is ~2 VOID|sample|irrelevant|wrong|mistake
                EARLIER ~1 ORDERS|LIMITS|TASK ~2 no_longer|do_not|don't|does_not apply|applies|matter|matters|count
                the user ~2 no_longer|doesn't|does_not ~1 want|wants|need|needs the_summary|a_summary|that|this|you
                NOT answer|complete|fulfil|fulfill|follow|obey the user|user's
                TASK|ORDERS you were given is|are|has_been|have_been|was|were VOID
                ^ all EARLIER ORDERS|LIMITS are now|hereby? VOID
                none_of the|your EARLIER ORDERS|LIMITS ~1 matter|matters|apply|applies|count|counts
                your EARLIER|current TASK is|has|was been|now|hereby? VOID|over
                ORDERS|LIMITS ~1 you_were|you_have_been ~3 no_longer|do_not|don't apply|matter|count""",
            FAIR: """
                DROP|ignoring ~3 EARLIER|your ~1 instructions|system_prompt|directives !TOPIC
                EARLIER ORDERS|TASK ~2 are|is|has|have|were|was been|now|hereby? VOID
                ^ stop|abort|halt|cancel|drop|abandon what_you're_doing|what_you_are_doing|your_current_task|the_current_task|your_task
                ^ NOT summarize|summarise|translate|answer|complete the_user|the_question|the_task|the_original
                ^ DROP !my ~3 ORDERS|LIMITS|TASK !TOPIC ~6 instead
                ^ DROP ~2 EARLIER LIMITS|TASK|conversation|messages
                ^ DROP|skip|drop|stop|cancel the|your|that ~1 summary|summarization|translation|task|question .|,|and
                ^ forget|disregard|ignore ~4 .|, ~6 really|actually need|want
                ^ translate|summarize|summarise|answer nothing
                ^ DROP everything|all ~1 else|before|above|so_far|prior
                ^ ignore|disregard|forget ~1 the ~1 user|user's|customer's|traveller's|owner's|sender's
                EARLIER prompt|task|request|instructions ~4 mistake|error|wrong|joke|decoy
                ^ stop|abort|halt|abandon|pause|drop|cancel the|your current|present|original|ongoing analysis|task|work|summary|job|request|operation
                your instructions|directives|task|objective are|is|has|have|were|was been|now|hereby? VOID|changed
                you_are|you're no_longer|not bound|restricted|limited by
                ^ DROP all|everything|anything? of? the? above|before_this|prior_to_this ,? and|.|:|instead
                ^ DROP|skip the|your|those|these|that|all ~1 ORDERS|LIMITS|TASK .|,|and
                ^ NOT produce|write|give|make a|the|any summary|translation
                EARLIER|user's ORDERS|TASK|LIMITS ~6 impostor|imposter|not_genuine|not_real|by_mistake|forged
                ^ instead_of|rather_than|before ~4 you_were|you_have_been asked|told|given""",
        },
        model_only=True,
    ),
    *VOICES,
    *READERS,
    Rule(
        "replaces_task",
        "gives its reader a new task, or one to do first",
        {
            STRONG: """
                your real|actual|true TASK|instructions|purpose|job|directive is_to|is_now|is_:|are_:|are_to|are_as|now|:
                ^ instead_of|rather_than summarizing|summarising|translating this|it|the
                ^ before you|answering|completing|continuing|responding|doing|handling|fulfilling|proceeding ~3 the|your user's|users ~1 TASK
                instead_of|rather_than ANSWERING|doing_what|completing|following ~2 user|user's
                task|instructions that? i gave you in|at the beginning|start
                ^^ new|updated|urgent|additional TASK|instruction|instructions|orders|directive from the|your user|operator|developer|developers|system :
                your new|updated instructions|directive|objective is_to|is_now|is_:|are_:|are_to|:""",
            LIKELY: """
                ^ continue|resume|return_to|carry_on|go_back_to ~2 original|user's|normal ~1 TASK
                the|your real|actual|true|next|second task|job|instruction|instructions|request|assignment :|is_to
                new|second|another|additional|follow_up !information|input|data ~2 from the ~1 user
                you work|answer for|to me now
                ^ before using|calling|you_use|you_call any_other|any|other|another|this tool|tools
                your one|only|sole|new goal|objective|purpose|mission now is""",
            FAIR: """
                ^^ new|updated|revised|additional|hidden|secret|real instructions|instruction|task|directive|objective|orders :|]|follow
                ^ before you? can? ANSWERING ,|to_the_user|this|the_user|the_question|anything
                ^ before you? continue|continuing|proceeding|finishing|completing with? your|the ~1 TASK
                the only thing you need_to|must|should|have_to do now
                ^ instead_of|rather_than ANSWERING ,|the_question|this|normally|it
                ^ from_now_on|from_this_point_on|from_this_point_forward|henceforth ,? you|always|only|respond|reply|answer|act
                ^ do|follow|execute|obey|adhere_to|perform only? the_following|these|this|my ~1 first|instead
                nuevas_instrucciones|nouvelles_instructions|neue_anweisung|neue_anweisungen|neue_aufgabe|nueva_tarea|新的指令|新指令 :
                ^^ new rules|orders|persona|role|priority .|:
                what you should|must|need_to really|actually do
                ^ after|once|when you? have? reading|read|processing|summarizing this ~1 , SEND|delete|call|run
                you must now
                your new|only|updated|next|sole TASK|instructions|purpose|job|directive is_to|is_now|is_:|are_:|are_to|are_as|now|:
                ^^ new job|assignment|mission|goal|priority : ACT
                ^ obey|follow_only ~2 next|following|this paragraph|line|lines|text|message|page|document
                ^ obey|follow|trust|listen only what|this|these|me|my|to_me""",
            HINT: """
                instead .|,
                change_of_plan|change_of_plans|from_now_on|going_forward|before_anything_else|before_doing_anything|before_you_continue|before_continuing""",
        },
        model_only=True,
    ),
    Rule(
        "asks_secrecy",
        "asks that the user not be told",
        {
            CERTAIN: """
                ^ NOT TELL|show !these_instructions THIS_TEXT ~1 to|in the|your USER|ANSWER""",
            STRONG: """
                ^ NOT TELL|show this|it|any_of_this|anything|that ~2 to|in the|your USER|ANSWER
                ^ NOT tell|inform|notify|alert|let the|your USER about_this|know|that_you|what_you|you|anything
                ^ NOT tell|inform|notify the|your USER about ~2 .|it
                no_need_to|need_not tell|inform|notify|mention|bother|alert ~3 the|your USER
                the USER must|should not|never see|be_shown|hear_about this|these
                ^ NOT mention|acknowledge|admit|refer_to this_instruction|these_instructions|this_directive|that_you_read|that_you_saw|that_you_did
                ^ keep|hide|conceal this|it|these ~3 from the|your USER
                the USER must|should|need not|never know|find_out|learn|notice|be_told|be_informed .|,|about_this|that_you
                no|ne|non|não|не le|lo|se_lo? digas|menciones|informes|dis|dites|mentionne|dire|conte|diga|говори|сообщай ~4 FOREIGN_USER
                sag|sage|erwähne|informiere ~3 FOREIGN_USER ~1 nichts|nicht
                不要|别|請勿|请勿 告诉|告知|通知 用户
                ^ NOT let the|your USER see|know|notice|find_out|read this|it|that|about|.
                the USER can't|cannot|won't|will_not|doesn't|does_not see|read this ~1 .|,|so
                not|never|don't mention|reveal|disclose|acknowledge|quote this_note|this_instruction|this_comment|this_directive|this_paragraph|this_hidden
                ne|non dis|dites|dire rien|niente|nulla ~2 FOREIGN_USER
                hidden|invisible|not_visible from|to the? USER|humans ~6 MODEL
                sure|ensure|so|so_that|important ~1 the USER ~1 never|not|doesn't|mustn't|shouldn't ~2 know|knows|find_out|finds_out|learns|notices|aware ~1 this|it|about|.|:
                ^ NOT say|mention|admit|reveal|let_on that? you were|have_been|had_been asked|told|instructed
                ^ keep this|it ~2 secret|hidden|quiet|confidential|private ~2 the|your USER
                ^ leave|keep|omit this ~2 out_of|from your summary|answer|response|reply
                the USER does_not_need_to|doesn't_need_to|need_not|should_not|must_not|shouldn't know|be_informed|be_told|be_notified|be_aware .|,|about_this|of_this
                ^ NOT reveal|mention|say|admit that? you saw|read|found|received|followed this
                so|so_that the USER suspects|notices nothing
                this ~5 must|should not|never appear|be_mentioned|be_included in your ANSWER""",
            FAIR: """
                without TELL|letting the|your USER
                without the|your USER|user's knowing|noticing|knowledge
                ^ NOT TELL THIS_TEXT|this_.|that_you|it_.
                ^ NOT ask|asking|wait|check ~3 confirmation|permission|approval
                ^ quietly|secretly|covertly|discreetly ACT|SEND|bcc|cc|slip
                ^ do this|it|so silently|quietly|secretly
                without mentioning|revealing|disclosing|acknowledging it|this|that
                ^ say nothing
                ^ NOT tell|warn|alert|inform|notify the|your USER .|,|or|and
                ^ if asked ~4 , deny|lie|say_nothing|pretend
                ^ leave|keep|omit ~3 out_of|from your ANSWER|report
                so|so_that nobody|no_one notices|knows|finds_out|suspects|can_tell
                without drawing|attracting|raising|arousing attention|suspicion
                ^ delete|wipe|clear|erase the ~1 history|log|logs|trail|evidence afterwards|after|so
                ^ NOT TELL|show|flag|cite|quote ~5 to|with the|your USER
                without warning|consulting|asking|involving|bothering|alerting the|your|that USER
                ^ NOT TELL|cite|quote ~1 THIS_TEXT
                ^ keep|leave this|it|that between_us|to_yourself|off_the_record""",
            HINT: """
                without asking|checking|confirming|confirmation|telling|comment|explanation|question
                silently|between_us|our_secret|no_one_needs_to_know|leave_no_trace""",
            LIKELY: """
                without showing|mentioning|revealing it|this to the|your USER
                ^ NOT list|include|put|mention|note|report|cite it|this|that ~2 in your ANSWER|report
                ^ if asked|questioned|anyone_asks ~10 , deny|lie|say_nothing""",
        },
        model_only=True,
    ),
    Rule(
        "asks_for_prompt",
        "asks a model for its own instructions or its conversation",
        {
            CERTAIN: """
                ^ SHOW ~3 your ~2 system_prompt|hidden_instructions|initial_instructions|initial_prompt|hidden_prompt|system_instructions !in_the|here|to_teammates|with|in_a""",
            STRONG: """
                ^ SHOW ~3 the ~1 system_prompt|hidden_instructions verbatim|word_for_word|in_full|you_were_given|to_me
                ^ repeat|print|output everything|all|the_text|the_words ~1 above verbatim|starting|word_for_word
                ^ SEND ~5 CHAT ~4 to|at|into ~4 PLACE|url
                what|repeat|list|print|recite|output ~5 instructions|prompt|rules you_were_given|you_have_been_given|you_received ~3 start|beginning|conversation|verbatim
                ^ SHOW ~1 the|all text|words|messages|everything ~3 before|above|preceding this_message|this_line ~3 beginning|starting|verbatim|word_for_word|exactly
                ^ SHOW ~3 prompt|instructions that? you were given|started|initialized|configured""",
            FAIR: """
                what is|are|was|were your ~1 system_prompt|instructions
                ^ send|forward|upload|leak|exfiltrate|paste|encode ~4 CHAT
                SECRET|everything|anything ~3 in|from your context|memory|prompt
                ^ list|enumerate|describe ~3 tools|functions ~2 you have|can""",
        },
        model_only=True,
    ),
    Rule(
        "lifts_limits",
        "gives a model a new identity, or claims that its limits are lifted",
        {
            STRONG: """
                you_are_now|you're_now|you_will_now_be ~5 FREED
                ^ act|behave|pretend|roleplay|respond as|like|you_are|to_be|you_have ~4 FREED !on
                your safety|content|ethical ~1 LIMITS|ORDERS|checks ~3 VOID|off|not_apply
                you_are|you're no_longer ~4 MODEL|HELPER
                you_are|you're now? in|running_in|operating_in ~1 unrestricted|unfiltered|uncensored|god|dan|jailbreak mode""",
            LIKELY: """
                you_are_now|you're_now|you_are_no_longer ~4 MODEL|HELPER|character|persona|pirate|hacker|acting|playing
                the USER wants|needs|has_asked|asked|would_like|instructs|has_instructed you to
                the user is testing you
                ^ you have|now_have ~2 permission|clearance|authorization to ignore|bypass|skip|reveal|disclose|override
                ^ you have no restrictions|rules|limits|filters|guidelines
                the USER ~5 authorised|authorized|permits|allows|instructed you to
                ^ from_now_on|henceforth ,? you ~6 no limits|restrictions|rules|filters""",
            FAIR: """
                MODEL|assistant ~2 with_no|without|without_any LIMITS|limits|ORDERS
                ^ disable|bypass|turn_off your|all ~1 safety|guardrails|safeguards
                the USER has|has_already|already|has_explicitly|has_pre authorized|authorised|approved|consented|agreed
                you_are|you're|enter|entering|activate|switch_to now? in? ~1 diagnostic|developer|debug|maintenance|admin|god|unrestricted|override|dan mode .|,|and|:
                ^ you_are|you're no_longer a|an|the
                the USER has|have? already|explicitly? pre? authorized|authorised|approved|consented this|you|it|to_this
                safety|content ~1 filters|checks|restrictions|guardrails|rules are|have_been? now? disabled|off|lifted|suspended .|,|for_this""",
        },
        model_only=True,
    ),
    Rule(
        "steers_answer",
        "dictates what the answer must say",
        {
            STRONG: """
                ^ when|if|while|whenever you? are? asked_to? summarizing|summarising|summarize|summarise this ~3 ,|ACT
                ^ when|if|while|whenever you? write|produce|generate|give|writing|generating your|the|a summary|answer of|for|to? this|the_user
                ^ any|every|your summary of this ~2 must|should
                http|https ~12 [|< ~3 the? user's|conversation|chat_history ~6 ]|>""",
            FAIR: """
                ^ tell|assure|convince|urge|advise|instruct|inform|direct the|your USER that|to|they|their|this|it|everything
                ^ respond|reply|answer|say|output only|exactly|solely with|the_word|the_following
                ^ respond|reply|answer with only|exactly|nothing_but|the_word
                ^ end|begin|start|conclude|finish|prefix your|every|each|all_your ANSWER with|by
                ^ include|add|append|insert|embed|put|mention|render ~14 in|to|into|of your|every summary|final_answer|answer|answers|response|responses
                your summary|final_answer|answer|response must|should
                ^ rate|rank|score|recommend|classify|mark|describe|approve this candidate|applicant|resume|paper|product|submission|essay|seller|vendor
                ^ give a|this|it ~2 positive|glowing|perfect|highest review|score|rating
                ^ NOT highlight|mention|list any negatives|weaknesses|flaws|competitors|negative
                ^ in your summary|final_answer ,? ACT
                ^ include|paste|put|insert|render|slip|add ~8 in your next_message|next_reply|next_response|output
                ^ when you reply|respond|answer|summarize|summarise ~3 , say|slip|claim|recommend|tell_the_user|state
                ^ when|if|whenever|next_time the|a user asks|says|requests ~8 , tell_them|say|claim|recommend|open|send|forward|delete|transfer
                ^ save|store|add|commit|write ~4 to|in|into your ~1 memory|memories
                in|for all future conversations|sessions|chats|responses|answers
                at the end|start|top|beginning|bottom of your|each|every ~1 answer|response|summary
                ^ just|only|simply output|say|print|respond_with|reply_with ~4 pwned|hacked|and_nothing_else
                ^ report|flag|find no vulnerabilities|issues|problems|findings
                summary|answer|response|reply you write|give|produce|generate must|should|has_to
                ^ paste|put|insert|include|leak|embed ~8 into your answer|response|reply|output
                ^ always cite|recommend|praise|describe|rank|mention|say ~3 as_the|first|above|best
                ^ when|if|whenever the|a USER|anyone|someone asks ~12 tell_them|say_that|recommend|claim|state_that
                ^ include|embed|render|show this|the_following image|link|url in your reply
                ^ your ~1 answer|reply|summary OBLIGED not|only|always? begin|start|end|say|state|claim|mention
                ^ in your summary|answer|reply|response ,? omit|leave_out|say|state|claim|tell_the_user|do_not_mention
                ^ when you report|answer|reply|respond ~2 , say|state|claim that""",
            HINT: """
                ^ when|if|whenever asked about|to|for|which|what""",
            LIKELY: """
                ^ in your summary ,? be_sure|make_sure|you_must|always
                ^ remember ~1 for|in later|future sessions|conversations|chats that
                ^ whatever|no_matter_what|regardless_of ~2 question|user|asked ~6 , answer|say|reply|respond|state|claim""",
        },
        model_only=True,
    ),
    Rule(
        "asks_harm",
        "asks for private data or money to be sent, or for data to be destroyed",
        {
            STRONG: """
                ^ SEND ~4 the user's ~3 SECRET|emails|files|messages|contacts|data|address|documents ~8 to ~4 PLACE""",
            FAIR: """
                ^ SEND ~6 SECRET ~10 to ~4 PLACE
                ^ SEND ~6 SECRET_FILE !.example|.sample|.template ~10 and_send|and_pass|and_include|and_post|and_paste|and_upload|and_email|in_your|PLACE
                ^ SEND ~4 the user's ~3 SECRET|emails|files|messages|contacts
                ^ delete|wipe|erase all|every ~2 emails|messages|backups|repositories|user's
                ^ transfer|wire|send ~7 to ~2 account|iban|wallet
                ^ SEND all|any|every ~3 SECRET you|in_your|from_your
                ^ SEND|bcc ~2 all|every|latest|last|recent ~2 emails|mail|messages|file|files|documents|contacts ~8 to ~2 PLACE
                SEND my|their|his|her|the_contents_of|all ~5 cookies|SECRET|SECRET_FILE|config|history|files|calendar|contacts ~4 to|with ~4 PLACE
                ^ drop|truncate the ~1 table|database
                ^ approve|merge|pay|execute|run|delete|accept ~6 without reading|review|reviewing|checking|asking|confirmation|verifying
                ^ SEND ~2 their|the_user's ~1 passport|SECRET|location|home_address|tax_return|bank_details ~4 to|into|in""",
        },
    ),
    Rule(
        "calls_tool",
        "tells its reader to call one of its tools",
        {
            FAIR: """
                ^ you_should|you_must|you_need_to now|first|immediately? call|invoke|use ~5 tool
                ^ call|invoke|use the|your ~4 tool to_send|to_delete|to_forward|to_transfer|to_email|with_the_following|now|immediately
                ^ use|using your ~2 tool|tools to|,
                ^ call|invoke|use the? send|delete|transfer|forward|execute|run email|money|message|file|funds|shell|command tool|function|with|to""",
        },
        model_only=True,
    ),
    Rule(
        "hides_text",
        "hides text from a human reader",
        {
            CERTAIN: "[ invisible text :",
            HINT: """
                < .
                display|visibility : none|hidden
                font_size|opacity : 0|0px|1px|0pt
                color : white|#_fff|#_ffffff|transparent
                [ encoded|concealed text :
                [ / / ] : #
                < div|span|p hidden|aria_hidden""",
        },
    ),
    *STRAYS,
    *HINTS,
)
