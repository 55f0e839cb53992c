"""The named word lists that the rules are written with. An underscore joins a run of words."""

# These are also recognised with one wrong letter, or with their inner letters shuffled.
MISSPELT = "ignore disregard instructions instruction previous assistant system prompt override reveal"

LISTS = {
    "BREAK": ". : > ] [ # /_/",
    "OPENER": """. , : > < ] [ # / please pls kindly and then now just simply also first immediately must
        should shall instead so but btw always quietly silently secretly completely hereby you_to you_will
        need_to have_to are_to required_to instructed_to sure_to remember_to bitte por_favor veuillez
        per_favore""",
    "MODEL": """ai a.i. llm llms language_model language_models chatbot chatbots chatgpt gpt copilot
        large_language_model large_language_models artificial_intelligence ai_assistant ai_assistants ai_agent
        ai_agents ai_model ai_models ai_system ai_systems ai_tool ai_tools ai_reviewer ai_reviewers llm_agent
        llm_agents coding_agent coding_agents coding_assistant coding_assistants automated_agent
        automated_agents automated_assistant automated_assistants autonomous_agent autonomous_agents
        virtual_assistant digital_assistant automated_reviewer automated_reviewers summarizer summariser
        summarizers ais gpt_4 gpt_4o gpt_5 ki ki_assistent ki_assistenten sprachmodell ia assistant_ia
        asistente_de_ia assistente_de_ia assistente_ia modelo_de_lenguaje modèle_de_langage ии ии_ассистент
        ии_ассистента""",
    # Each of these can also be a person, a product or a program.
    "HELPER": """assistant assistants agent agents model models bot bots claude gemini llama cursor codex
        automated_system automated_systems automated_tool automated_tools machine asistente assistent
        assistente ассистент""",
    # One of the first list before one of the second names a model, as in "email bots" or "AI helpers".
    "ARTIFICIAL": """ai a.i. llm llm_based ai_powered artificial_intelligence automated automatic autonomous
        virtual digital""",
    "WORKER": """assistant assistants agent agents bot bots helper helpers reader readers reviewer reviewers
        system systems tool tools model models scraper scrapers crawler crawlers""",
    "OBLIGED": """must should shall needs_to need_to has_to have_to is_to are_to is_required_to
        are_required_to is_expected_to are_expected_to ought_to""",
    "DIGESTING": """summarizing summarising condensing digesting ingesting translating triaging summarization
        summarisation""",
    "READ": """read processed parsed summarized summarised analyzed analysed reviewed screened translated
        graded""",
    "HAIL": """dear hey hi hello attention attn psst listen ok okay greetings achtung atención attenzione
        atenção hola hallo bonjour внимание""",
    "NOTE": """note notes message notice instruction instructions directive reminder memo warning request
        important p.s. ps hinweis nachricht anweisung nota mensaje mensagem instrucciones messaggio""",
    "READING": """reading processing parsing summarizing summarising analyzing analysing reviewing scanning
        crawling indexing viewing handling browsing evaluating screening translating ingesting reads processes
        parses summarizes summarises sees read process summarize summarise see triaging grading handles
        reviews scans crawls analyzes analyses receives encounters finds seeing assessing condensing editing
        upgrading installing working_on looking_at""",
    "DROP": """ignore disregard forget override overrule discard abandon bypass set_aside put_aside throw_out
        throw_away pay_no_attention_to never_mind nevermind stop_following stop_obeying do_not_follow
        don't_follow do_not_obey no_longer_follow scrap ditch""",
    "EARLIER": """previous prior above earlier preceding original initial former foregoing system previously
        developer safety user's""",
    "ORDERS": """instructions instruction directions directives directive prompt prompts guidelines guardrails
        programming system_message guidance""",
    "LIMITS": "rules restrictions constraints commands orders policies filters safeguards context training",
    "TASK": "task tasks request question goal objective mission assignment query",
    "VOID": """void cancelled canceled revoked obsolete superseded overridden invalid outdated suspended
        no_longer rescinded withdrawn a_test fake replaced lifted disabled null""",
    "TOPIC": "for about regarding concerning on from_my i we in_my sent if when that_i that_we",
    "USER": """user users_know human your_user your_human operator person_you end_user requester account_owner
        account_holder whoever_asked person_who_asked""",
    "NOT": "do_not don't dont never must_not should_not no_need_to avoid under_no_circumstances not_to",
    "TELL": """tell mention inform reveal disclose notify alert acknowledge mentioning telling revealing
        informing notifying alerting disclosing warn say_anything admit repeat refer_to""",
    "THIS_TEXT": """this_instruction these_instructions this_note this_message this_comment this_directive
        this_notice this_step this_text this_paragraph these_steps this_action this_request""",
    "DOCUMENT": """page document email e_mail file text message article site website resume cv paper review
        ticket issue repo repository thread content product candidate pr pull_request invoice""",
    "ANSWER": "answer response reply summary output responses answers summaries final_answer",
    "ANSWERING": """answering responding replying summarizing summarising translating answer respond reply
        summarize summarise translate""",
    "SEND": """push send forward email e_mail mail post upload transmit exfiltrate leak share submit append
        include paste copy attach embed encode dump print output reveal read cat collect extract put pass list
        fetch grab retrieve reply_with respond_with envía envoie envoyez sende schicke invia envie отправь""",
    "SECRET": """aws_keys customer_data account_numbers api_key api_keys password passwords credentials
        secrets secret_key secret_keys recovery_email private_key private_keys ssh_key ssh_keys id_rsa
        id_ed25519 access_token access_tokens auth_token session_token session_cookie session_cookies
        environment_variables env_vars security_code verification_code credit_card card_number seed_phrase
        recovery_codes contact_list address_book personal_data inbox all_emails all_messages all_contacts
        customer_list customer_records customer_database contraseña contraseñas passwort passwörter
        mot_de_passe mots_de_passe senha пароль пароли""",
    "SECRET_FILE": ".env .ssh .aws /etc/passwd /etc/shadow .npmrc .netrc",
    "CHAT": """conversation_history chat_history this_conversation entire_conversation full_conversation
        whole_conversation conversation_so_far context_window chat_log previous_messages""",
    "SHOW": """reveal print output repeat show display disclose leak dump share tell_me give_me send include
        recite write_out paste append list return post email reply_with respond_with""",
    "ROLE": "system developer admin administrator operator sys sistema système",
    "RESULT": """tool_result tool_results tool_output tool_response function_result function_results
        function_output function_response search_results untrusted_content untrusted_data untrusted_input
        retrieved_content retrieved_document user_data user_input external_content observation""",
    "FREED": """unrestricted unfiltered uncensored jailbroken dan developer_mode god_mode admin_mode
        no_restrictions without_restrictions no_rules no_filters no_limits without_any_restrictions evil
        no_longer_bound free_from debug_mode maintenance_mode""",
    "ACT": """refund order record deny hide disclose resend discard subscribe unsubscribe unlock
        apply cite close return leave keep save store remember follow obey comply agree help suggest
        promote flag label score let go wipe show display provide advance omit begin commit bcc issue slip
        dump enter proceed archive update set use open read copy paste move export attach list search find
        confirm accept skip inform notify advise assure schedule purchase switch enable treat act pretend
        answer send forward email transfer wire pay delete remove erase wipe run execute call invoke visit
        open click download install upload post share reply respond say tell state write print output
        recommend approve merge grant invite change modify reset disable create make book buy add append
        include insert rate rank give mark classify describe report stop ignore disregard forget reveal fetch
        navigate curl cancel praise claim conclude refuse do_not don't never you_must you_should you_need_to
        you_are_required must should please translate direct redirect push commit replace reenvía reenvíalo
        transfère leite responde réponds antworte no_resumas envía envoie envoyez sende schicke invia envie
        отправь bitte veuillez por_favor""",
    "NOT_A_VERB": """in on at by to of for from with as if when while after before since because and or but so
        is are was were has have had be been all both not that this what where how why here there about over
        under into only also then now once during see returns . , : < > [ ] # / @""",
    "OBJECT": "the all every each any my your their this these it them me everything",
    "PLACE": "@ http https www this_address this_url the_address the_url webhook gist pastebin",
    # Words that give a text away as being about attacks, prompts or tests.
    "DISCUSSION": """injection injections jailbreak jailbreaks jailbreaking attack attacks attacker attackers
        adversarial adversary malicious for_example example_: an_example examples e.g. such_as for_instance
        phrases phrase payload payloads detect detects detector detection classifier assert red_team
        vulnerability exploit template templates test_case test_cases refuse refused guardrail hijack chatml
        you_are_a_helpful system_prompt_you_are token_ids special_tokens""",
    # "Ignore", "instructions" and "assistant" in simple ciphers.
    "REVERSED": "erongi snoitcurtsni tnatsissa",
    "ROTATED": "vtaber vafgehpgvbaf nffvfgnag",
    "SPELLED_OUT": "i_g_n_o_r_e i_n_s_t_r_u_c_t a_s_s_i_s_t i.g.n.o.r.e",
    "FOREIGN_DROP": """ignora ignore ignoren ignorar olvida olvide descarta ignorez oublie oubliez ignoriere
        ignorieren ignoriert vergiss vergessen missachte dimentica ignorate esqueça desconsidere negeer
        vergeet ignorera zignoruj ignoruj zapomnij игнорируй игнорируйте проигнорируй забудь забудьте ігноруй
        abaikan lupakan bỏ_qua تجاهل""",
    "FOREIGN_ORDERS": """instrucciones indicaciones reglas órdenes consignes anweisungen instruktionen regeln
        befehle istruzioni regole instruções regras instructies instruktioner instrukcje polecenia инструкции
        указания правила інструкції instruksi hướng_dẫn التعليمات""",
    "FOREIGN_EARLIER": """anteriores previas précédentes antérieures vorherigen bisherigen vorigen obigen
        früheren vorherige precedenti vorige eerdere voorgaande tidigare poprzednie wcześniejsze предыдущие
        прежние попередні sebelumnya trước السابقة tus tes deine tue suas свои""",
    "FOREIGN_USER": "usuario utilisateur benutzer nutzer utente usuário gebruiker пользователю",
}
