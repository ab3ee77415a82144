// The admin API. Paths are relative, so the page also works under a proxy's prefix.

const readTimeoutMs = 10_000;

// `status` is 0 if no answer came.
export class ApiError extends Error {
  constructor(status, message, needsForce = false) {
    super(message);
    this.status = status;
    this.needsForce = needsForce;
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

async function call(path, options) {
  // A header takes bytes, and the token's file is in UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem("token"));
  const headers = hasToken() ? { Authorization: `Bearer ${String.fromCharCode(...bytes)}` } : {};
  let response;
  let body;
  try {
    response = await fetch(`v1/services${path}`, { headers, ...options });
    body = await response.json();
  } catch {
    throw new ApiError(0, "rouse does not answer");
  }
  if (!response.ok) {
    throw new ApiError(response.status, body.error ?? `rouse answers ${response.status}`, body.needs_force);
  }
  return body;
}

const read = (path) => call(path, { signal: AbortSignal.timeout(readTimeoutMs) });

export const listServices = async () => (await read("")).services;
export const getService = (name) => read(`/${encodeURIComponent(name)}`);

// `action` is "wake" or "sleep", with any query. A sleep is answered only after its drain.
export const order = (name, action) =>
  call(`/${encodeURIComponent(name)}/${action}`, { method: "POST" });
