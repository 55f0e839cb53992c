/** The entry that OpenClaw loads. Its settings are described in `openclaw.plugin.json`. */
declare const plugin: {
  id: "rbforge";
  name: string;
  description: string;
  /** `api` is OpenClaw's `OpenClawPluginApi`. */
  register(api: object): void;
};

export default plugin;
