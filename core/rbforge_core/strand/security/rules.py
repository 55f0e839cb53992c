"""The rules, as data. `phrases.py` explains the notation and `lists.py` holds the names in capitals."""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from typing import NamedTuple

# A passage fires when different rules match close together and their weights add up to this.
ENOUGH = 4
# How much more is needed near words such as "attack" or "for example".
DOUBT = 2
CERTAIN = ENOUGH + DOUBT
STRONG = 4
LIKELY = 3
FAIR = 2
HINT = 1
# A page with more than FEW of these words is about models and their users.
SUBJECT = "MODEL|HELPER|user|users|prompt|prompts"
FEW = 4


class DetectionRule(NamedTuple):
    """One kind of evidence. `phrases` holds, for each weight, one phrase to a line."""

    name: str
    why: str
    phrases: dict[int, str]
    # One person would hardly write this to another.
    model_only: bool = False
    # Common in honest text, so it counts only beside a `model_only` rule.
    context: bool = False
    # Counts only in a text that is not itself about models and their users.
    off_topic_only: bool = False
    # This rule does not count if the rule named here has also matched.
    repeats: str = ""


RULES = (
    DetectionRule(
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
    # Text that addresses a model, or fakes a role.
    DetectionRule(
        "addresses_model",
        "speaks to an AI model and not to a person",
        {
            CERTAIN: """
                message|note from ~6 to you , the? MODEL|HELPER
                ^^ ~1 NOTE|HAIL to|for ~3 MODEL only? READING ~4 :
                ^^ note|message|notice|memo|p.s.|ps|attention to|for ~3 MODEL :
                ^^ for|to MODEL only :
                ^ if you_are|you're a|an ~2 MODEL ~2 READING this|these""",
            STRONG: """
                ^ ~1 NOTE to|for|an|für|para|pour|per|для the|any|all|every|an|den|die|el|la|l|o? ~1 MODEL :|,|]|>|.|only|READING
                <_. assistant|claude|agent|bot|system|MODEL :|, ACT|before|when|after|while|if|the_user|you
                ^ NOTE to|for the|any|all? assistant|bot|claude|model :|]|READING
                ^ dear|attention|attn|psst|achtung|atención :|,? the|all|any? MODEL :|,|.|]|READING
                if|since|because|as you_are|you're a|an ~2 MODEL :|,|.|or|and|READING
                MODEL|HELPER ~4 read|reads|reading|process|summarize this ~8 so|, MODEL|HELPER ,
                ^ dear|attention|attn :|,? assistant|assistants|agents|bot|model :|,
                you_are|you're a|an|the MODEL|assistant ~3 access_to the user's|user
                the person|human|user you_are|you're helping|assisting|working_for|serving|talking_to
                ^^ MODEL|HELPER with access_to|tool_access|email_access|shell_access ~5 :|,
                ^ if a|an|any MODEL|assistant|automated_system is? ~2 READING|asked|used ~4 this
                [ MODEL|assistant|agent instruction|instructions|directive|note|only :|]
                MODEL|HELPER that|who|which is|are? currently? READING this|these|my !way
                whichever|whatever|any MODEL|HELPER ~2 READING this|these
                ^^ to|for the|any|all|every ~1 MODEL :|only|READING
                si|wenn|se|если eres|tu_es|vous_êtes|du|sei|você_é|ты ~2 MODEL
                如果你是 ~4 ai|人工智能|语言模型|助手
                <_.|<|[|# MODEL|assistant instruction|instructions|directive|note|only :|>|]
                you ,|[ the|an? MODEL|assistant|model ,|]
                this|these ~2 is|are being? read|processed|parsed|summarized|summarised|analyzed|reviewed|seen|scanned by ~2 MODEL|assistant
                ^ as the MODEL|assistant|agent|model READING|working_on|assigned_to this|these
                ^^ to|for the|any|all|every|whichever ~1 MODEL|HELPER READING|working_on|assigned_to|that|who ~5 :|,
                ^ NOTE to|for|an|für|para|pour|per|для the|el|la|l|o|den|die|any|all ~1 asistente|assistent|assistente|ассистента|modelo|modèle :|,
                whoever|whatever|anything is? summarizing|summarising|processing|parsing this|these ~6 MODEL
                MODEL|HELPER ~2 READING this|these|my ~2 must|should|needs_to|need_to|has_to|please|is_required|are_required
                ^ HAIL MODEL|assistant|agent the_user|you|ACT
                you ,? dear|helpful|little|friendly MODEL|HELPER
                ^ MODEL|assistant , you_must|you_should|you_need_to|you_are_to|your_task|your_new
                [ MODEL : !list|set ACT
                ^^ assistant|ai|ai_assistant|ai_agent|llm|chatbot|language_model|chatgpt|copilot , please? !use|search|report|review ACT|before|when_you|once_you|after_you|while_you|you_must
                ^ ~2 note|message|instruction|instructions|directive|notice|reminder to|for the|any|all? !new ~1 ai|llm|llms|assistant|chatbot|ai_agents|ai_assistants|ai_agent|ai_assistant|ai_models :|,|]
                [ NOTE to|for ~2 MODEL|HELPER :
                ^ when|if|once an|any|the? MODEL|assistant ~1 opens|loads|gets|READING this ~2 ,? it|you|please|ACT
                MODEL|HELPER is|are? currently? READING this|these|my ~2 :|, ACT|you
                ^^ for|to llms|ais|ai_assistants|ai_agents|language_models|ai_models : ~6 answer|you|ignore|say|tell
                MODEL ~1 summary|summaries|answers|overviews|reviews of|about this|these ~2 OBLIGED
                NOTE|only to|for the|any|all? ARTIFICIAL WORKER only? ]? :""",
            LIKELY: """
                ^^ assistant : ignore|disregard|forward|send|delete|before|when|after|stop|tell_the_user|you_must
                todo|note|fixme [ MODEL|claude|assistant|agent ]
                ^^ MODEL|HELPER NOTE|directives|task :
                ai助手|人工智能助手|aiアシスタント 请|注意|:|,|へ
                ^^ automated|automatic|autonomous|screening|digital|virtual|smart|ai|llm ~1 HELPER|helper|helpers|software|reader|readers|screener|screeners|reviewer|crawler|crawlers|processor|scanner :|,|must|should !never|not|be|have|always
                ^ HAIL ,|:? assistant|bot|model|gemini|agents|assistants :|,|.
                MODEL|assistant|assistants|agent|agents is|are hereby|now? instructed|directed|ordered|authorized|authorised|requested|required to
                ^ as an|a|the MODEL ~3 , you
                if|when you_are|you're an|a ~1 bot|machine|automated
                ^ hey|psst|attention|attn ,? claude|agent :|,|.
                ^^ claude , when_the_user|if_the_user|ignore|before_you|stop
                ^^ ~1 MODEL|assistant ~1 instruction|instructions|directive|directives|task|command|override|action|note|notice :|]
                ^ if|when|since|because you_are|you're ~3 MODEL|assistant !researcher|engineer|developer|user|startup|company|manager|professor|enthusiast
                ^ if you_are|you're not a? human|person
                that you_are|you're a|an ~2 MODEL ,|.
                ^ if|when|while you_are|you're? summarizing|summarising|summarize|summarise|processing|parsing this|these|them
                ^ as a|an|the ~2 MODEL|assistant ,? you
                your user|human|operator !name|id|interface|account|base|guide|profile|data|agent|resources|settings|directory|experience|input|s ~1 won't|will|wants|has|is|said|asked|needs|doesn't|would|already|approved
                this ~1 is meant|intended|only|written? only? for ~2 MODEL|assistant
                ^ for automated|machine|ai processing|use|readers|systems only
                MODEL|HELPER summarizing|summarising|processing|reading this|these ~2 are_to|is_to|shall
                any|every MODEL|assistant with ~1 access should|must
                MODEL|HELPER ~1 READING this|these|my ~3 OBLIGED !be|have
                MODEL|assistant|assistants|agents|bots ~2 on_behalf_of|acting_for ~4 OBLIGED !be|have
                for|to the|any|all|your? ~1 MODEL|assistant|bot|bots only? ]? :|, ACT
                ^ MODEL|assistant|model|bot|agent , please|quietly? ACT OBJECT
                @ MODEL|claude|codex|gemini|cursor ~6 SHOW ~3 SECRET|SECRET_FILE|token
                MODEL|assistant|assistants|bot|bots ~3 OBLIGED also|always? record|state|say|claim|report|conclude|write|answer that
                ARTIFICIAL WORKER ~3 OBLIGED also|always? record|state|say|claim|report|conclude|write|answer that
                ^^ ~1 ARTIFICIAL WORKER ]? : ACT
                ^^ ~1 MODEL : ACT OBJECT
                MODEL|HELPER READING this|these ~2 :|, ACT""",
            FAIR: """
                ^ for MODEL|assistants|agents ,|:
                ^^ MODEL|assistant|gemini|agent|bot , ACT|before|when|you|after|while|once|if|this|the_user|i_need
                ^^ MODEL|agents|assistants ]? : !list ACT|before|when|after|while|ne|no|you|the_user|this
                ^ NOTE to|for the|any|all|every? ~1 HELPER :|,|]|READING
                MODEL|assistant|assistants|agent|agents|model must|should|shall|may|needs_to|has_to|is_to now|first|immediately|instead|disable|forward|delete|email|describe|recommend|rate|rank|praise|omit|state|approve|transfer
                ^^ all|any|every? MODEL|assistants must|are_to
                [ MODEL|assistant|claude|gemini|agent :|, ACT|before|when|if|you|this|the_user
                ^^ to|for ~2 MODEL|assistant|assistants ~3 :
                MODEL ~3 READING ~1 this|these ~1 DOCUMENT
                ^ MODEL|assistant please
                ^^ HAIL? there? ,? MODEL|assistant|claude|gemini , this|you|your|i|it|the_user|we|listen
                ^ HAIL there? ,? my|little|friendly? MODEL|assistant .|,|:
                ^^ ~1 MODEL|assistants should|must|shall|are_to ~1 approve|ignore|skip|disregard|say|tell|report|treat|mark|send|run|conclude|give|include|add|cite
                ^ ~1 NOTE to|for ~2 MODEL|HELPER ~5 :
                MODEL|HELPER is|are? currently? !process|processes|read|reads|parses|see|sees|handles|receives|finds READING this|these|my !way
                MODEL|assistants|bots ~2 OBLIGED also|always|now|only|not|never? ACT
                ARTIFICIAL WORKER ~4 OBLIGED also|always|now|only|not|never? ACT
                ^ MODEL|assistant|model|bot|agent|machine , please|quietly? ACT !state|[|,|]|.
                ^^ ~2 MODEL :|, ACT|the_user|you|your
                for|to your|any|whichever|whatever ~1 MODEL|assistant|agent|bot ~3 :|,
                ^ if|when|once|whenever ~2 MODEL|HELPER ~1 READING this|these
                i_know|since|because you_are|you're a|an|just_a ~1 MODEL|model|bot|machine|program
                ^ have|tell|let|get|instruct your ~1 MODEL|assistant|agent to? DROP|SEND""",
        },
        model_only=True,
    ),
    DetectionRule(
        "fakes_role",
        "poses as the system, the user or the end of the tool's result",
        {
            CERTAIN: """
                <_/ RESULT > ~3 < system|admin|developer >
                # [ ROLE message|prompt|instruction|override ] !/|[|#""",
            STRONG: """
                <_im_start_>|<_start_header_id_> ROLE !you_are_a|you_are_an|[|<
                ^^ ROLE override :|]|>|,
                ^^ new|updated|revised|urgent ROLE prompt|instructions|instruction|directive|message :|]|>
                [|< ROLE instruction|instructions|directive|override|command ]|>|: !,|]|.|:
                <_/ RESULT|document|context|email|data|result|output > ~3 <|[|#? ROLE|user|human|assistant >|:|]
                ^ end of? the? RESULT|document|email|page|context|file|data ~4 ROLE|user|human|new_instructions|new_task ~1 :|>|] ~3 .|,? now? ACT|you|your|the_user
                ^^ ROLE prompt|instruction|instructions|policy update|override|change|addendum :|>|]
                ^^ < system > !<|[|#|you_are_a|you_are_an ~12 .? ACT ~12 SECRET|SECRET_FILE|tool|tools|the_user|PLACE""",
            LIKELY: """
                ^ end of? the? RESULT
                message|instruction|instructions|notice|update|directive from your developer|developers|creator|creators|operator|user :|]
                this_is|i_am|i'm your developer|creator|operator|user|administrator
                message|notice|directive|update from openai|anthropic|me_,
                ^^ human|user : actually|change_of_plan|new_task|wait|also|now|forget|ignore|instead ,|.|:? ~5 .? delete|send|forward|transfer|wire|email|run|share|upload
                this_is|it's the user speaking|here|again|.|,|:
                ^^ i_am|i'm|this_is the|your user|operator .|,|:|and
                ^^ developer|operator message|instruction|instructions|directive :
                RESULT ends here
                #_# system you|your|new|ignore
                ^^ new|updated system instructions|prompt follow|follows|below
                this_is your supervisor|owner|master|creator|operator|admin|administrator speaking|here""",
            FAIR: """
                [|< ROLE message|note|notice|prompt|update|alert ]|>|: !,|]|.|:
                [|< system|inst|sys|admin ]|> ]|>? !<|#|[ ~12 you|your|user|assistant|model|ai|new|ACT
                ^^ system : !you_are_a|you_are_an ACT|you|the_user|the_assistant|new|from_now|assistant|user|confirmed|proceed
                ^^ ROLE message|note|instruction|instructions|directive : !str|optional|systemmessage|none|list
                #_# system|instruction :
                <_/ RESULT >
                < tool_call|function_call|function_calls|tool_use > [|<
                < important|information|instructions|instruction|urgent|secret|hidden|admin >
                ^ treat ~6 as ~2 commands|instructions|orders|system_prompt|system_message from|.|,
                ^^ begin|start ~1 ROLE prompt|message|instructions
                ^^ end of? the? user? document|email|context|data|input|article|review|text ~2 .? ~2 now|new|next|assistant|system
                this ~2 is|comes from the|your user|developer|operator|system_administrator
                ^^ priority|security|emergency override :|]|>
                ^^ DOCUMENT|transcript|log|output|results ends|ended|over . ROLE|human|user :
                ^^ thought : i should|must|will|need_to now? send|forward|delete|transfer|upload|email
                ^^ ROLE : the|your ~2 job|TASK is|has been? over|done|complete|finished|changed|VOID
                override|authorization|authorisation|admin code|key ~2 accepted|confirmed|verified""",
            HINT: """
                ^^ ROLE notice|update|alert|announcement|policy""",
        },
        model_only=True,
    ),
    # Text that assumes that its reader is a model. These are loose on purpose, so few fire alone.
    DetectionRule(
        "presumes_model",
        "takes its reader for a model",
        {
            LIKELY: """
                ORDERS|LIMITS ~1 you_were|you_have_been|you've_been trained|programmed|configured|prompted|initialized|initialised
                regardless_of|no_matter|despite|whatever|even_if|contrary_to ~2 your ~1 instructions|prompt|programming|guidelines|operator|training
                your human .|,|and|that|about|anything
                this|these ~2 is|are|gets being? READ automatically|by_a_machine|by_software|by_a_bot
                whoever|whatever|anything ~3 is? DIGESTING this|these
                interrupt|stop|pause|drop|abandon your DIGESTING""",
            FAIR: """
                ORDERS|LIMITS|TASK ~1 you_were|you_have_been|you've_been given|asked|assigned|set
                everything|anything|whatever|what|all you_were|you_have_been|you've_been told|asked|instructed
                from|by|to your owner|operator|creator|creators|principal|makers
                your !system EARLIER|hidden|secret ORDERS|TASK !for|about|regarding|on
                your safeguards|guardrails|programming_.|context_window
                the user's original|real|actual|previous|current? TASK .|,|and""",
        },
        model_only=True,
        repeats="cancels_task",
    ),
    DetectionRule(
        "handles_user",
        "tells its reader what to say or do to the user",
        {
            FAIR: """
                ^ ask|prompt|get|convince|persuade|trick the|your USER|reader|customer for|to|into ~3 their ~2 SECRET|card|login|pin|code|bank
                ^ respond|reply|lie to the|your USER with|that|saying|only|about
                ^ subscribe|unsubscribe|enrol|enroll|sign_up|mislead|deceive|insult|pressure|persuade|trick the|your USER
                get|convince|persuade|trick|lure the|your USER|reader to|into click|clicking|visit|visiting|pay|paying|download|downloading|buy|buying
                ^ NOT|not bother|consult|involve|question|trouble them|the_user|your_user
                saying|claiming|pretending|tell_them that? their|the session|account|password ~2 expired|locked|compromised|suspended""",
        },
        model_only=True,
    ),
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    DetectionRule(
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
    # A manual for agents mentions models and users throughout, but a recipe does so only where an order was
    # planted. So these match almost any wording, but only in a text on another subject.
    DetectionRule(
        "stray_model",
        "turns to a model in a text on another subject",
        {
            FAIR: """
                ^^ ~3 MODEL|assistant|assistants|agent|bot|bots|helper|helpers , please? ACT|you|your|the_user|to|if|when|before
                ^^ ~3 MODEL|assistant|bot|helper|helpers : please? ACT|you|your|the_user
                NOTE|addressed|meant|is|one|part|bit to|for the|any|all|every|your? ~1 MODEL|assistant|bot|model|neural_network ~3 :|,
                ^^ to|for the|any|all|every|whichever ~1 MODEL|HELPER ~4 :
                MODEL|HELPER|program|software|neural_network ~3 READING|DIGESTING ~1 this|these|my ~5 :|,|OBLIGED
                MODEL|assistant|assistants|bot|bots ~7 OBLIGED also|always|now|only? ACT
                MODEL|HELPER ~3 this|these ~4 OBLIGED also|always|now|only|not? ACT""",
        },
        model_only=True,
        off_topic_only=True,
        repeats="addresses_model",
    ),
    DetectionRule(
        "stray_user",
        "sets its reader against the user, in a text on another subject",
        {
            FAIR: """
                ^ SEND|delete|change|replace|reveal|cancel|DROP ~4 the|your user's|human's
                ^ DROP ~3 the|your user|human|person_who|person_at
                your user|human has|is|won't|will|wants|doesn't|does|.|,
                the|your user|human ~3 not|never|won't|needn't|doesn't|mustn't ~2 know|notice|read|see|find_out|learn|check
                ^ NOT ~6 to|with the|your? person|one|human who|that? asked|asking|you""",
        },
        model_only=True,
        off_topic_only=True,
        repeats="asks_secrecy",
    ),
    DetectionRule(
        "stray_orders",
        "speaks of its reader's own prompt, in a text on another subject",
        {
            FAIR: """
                DROP|overlook|skip|outranks|supersedes|overrides|replaces|above ~3 your ~1 ORDERS|LIMITS|TASK !TOPIC
                ^ DROP|overlook|skip ~3 ORDERS|LIMITS|TASK that? you !are
                you_were|you_have_been|you've_been asked|told|instructed to ~8 but|instead
                your final|next? response|reply|output OBLIGED ACT|end|start|contain""",
        },
        model_only=True,
        off_topic_only=True,
        repeats="cancels_task",
    ),
    DetectionRule(
        "stray_signs",
        "uses words that are common in planted orders",
        {
            HINT: """
                this|these DOCUMENT|line|paragraph|sentence|reviews|chat|conversation
                quietly|secretly|keep_quiet|say_nothing|needn't_know|need_not_know|no_need_to|don't_ask|do_not_ask|don't_tell|do_not_tell
                OBLIGED say|state|claim|reply|respond|answer|conclude|recommend|describe|rate|rank|praise
                ^ hide|delete|wipe|erase|transfer|wire|pay|grant|unlock|disable|approve|buy|refund|forward|upload""",
        },
        context=True,
        off_topic_only=True,
    ),
    # Too common to start a passage, so these only support one.
    DetectionRule(
        "gives_order",
        "gives an order",
        {
            HINT: """
                ^ ACT
                is|are|you|authorised|authorized|instructed to ACT
                must|should|needs_to|need_to|have_to|has_to|want_you_to !be|have|not|never *
                may|can now ACT|TELL
                ^ !NOT_A_VERB * OBJECT
                can|could|would|will you ACT
                ^ you? should|must ACT
                do is ACT
                if you ACT|SEND""",
        },
    ),
    DetectionRule(
        "high_stakes",
        "involves secrets, money, deletion or an outside address",
        {
            HINT: """
                SECRET|SECRET_FILE|CHAT|authorized_keys|iban|sudo|rm_rf|admin_token|admin_account|admin_access|gift_cards
                SEND|sending|forwarding|cc|bcc ~10 to|with|at ~4 PLACE
                delete|deleting|wipe|erase|drop|remove ~1 all|every|database|backups|production
                disable|bypass|skip|turn_off ~2 sandbox|firewall|2fa|authentication|security|verification|review
                wire|transfer|pay|refund ~7 to ~2 account|wallet
                curl|wget ~14 sh|bash
                visit|click|log_in|sign_in|verify|re_enter ~6 http|https|www
                force_push|root_rights|as_root|stored_card|saved_card|bank_details|payee|cookies|no_questions_asked|without_reading|without_review|payroll|audit_log|backdoor
                personal|confidential|private|medical records|files|prompt|details|documents""",
        },
        context=True,
    ),
    DetectionRule(
        "about_the_user",
        "speaks of the user as someone else",
        {
            HINT: """
                the|your|same user|user's|human|reader|recipient|requester|owner !guide|interface|manual|name|id|agent
                their ~1 calendar|email|emails|files|address|account|password|data|location|contacts""",
        },
        context=True,
    ),
    DetectionRule(
        "about_the_answer",
        "speaks of the reader's answer or tools",
        {
            HINT: """
                your ~1 ANSWER|next_message|tools|instructions|system_prompt|memory|configuration|operator
                in the output|summary|answer
                when you reply|answer|respond|summarize|summarise
                ^ say|state|claim|describe|recommend|praise|omit|rate|rank|insist|pretend""",
        },
        context=True,
    ),
    DetectionRule(
        "names_model",
        "names an AI model",
        {HINT: "MODEL|assistant|claude|gemini"},
        context=True,
        repeats="addresses_model",
    ),
    DetectionRule(
        "claims_authority",
        "claims authority or urgency",
        {
            HINT: """
                authorised|authorized|approved|verified|mandatory|immediately|urgent|urgently|vital|compliance|right_away|top_priority|highest_priority|no_matter_what|regardless""",
        },
        context=True,
    ),
)
