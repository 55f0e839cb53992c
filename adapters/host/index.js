export { RBForgeError } from "./child.js";
export { mcpServer } from "./mcp.js";
export { StanceHost } from "./stance-host.js";
