"""The rules on who speaks to whom: text addressed to a model, and text that fakes a role."""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from rbforge_core.strand.security.rule import CERTAIN, FAIR, HINT, LIKELY, STRONG, Rule

VOICES = (
    Rule(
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
    Rule(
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
)
