// Both generations of the official TypeScript SDK, behind one shape.
export async function loadSdk(generation) {
  if (generation === "v1") {
    return {
      ...(await import("@modelcontextprotocol/sdk/client/index.js")),
      ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      ...(await import("@modelcontextprotocol/sdk/client/auth.js")),
    };
  }
  return import("@modelcontextprotocol/client");
}
