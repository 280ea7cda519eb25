// The plugin is checked without OpenClaw installed. The end-to-end tests cover its use of these modules.
declare module "openclaw/plugin-sdk/*";
