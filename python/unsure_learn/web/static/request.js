// Requests to the server, below the address of this page.

export const base = location.pathname;
export const REPLACED = "This link no longer works. Ask the project's owner for a new one.";
export const UNREACHABLE = "Cannot reach the server.";

export function warn(text) {
  const alert = document.getElementById("alert");
  alert.textContent = text ?? "";
  alert.hidden = !text;
}

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

// Says so if `work` takes long, since a server that hangs looks like one that has finished.
export async function patiently(work) {
  const timer = setTimeout(warn, 3000, "The server is slow to answer. Keep this page open.");
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}

// One try. Gives the reply, or an error and whether another try may help.
export async function attempt(action, body = {}) {
  try {
    const response = await patiently(fetch(`${base}/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(60000),
    }));
    const reply = await response.json();
    return response.ok ? { reply } : { error: reply.error, passing: response.status >= 500 };
  } catch {
    return { error: UNREACHABLE, passing: true };
  }
}

// Tries until the server answers, which is safe because a repeated request counts once.
// Gives nothing if the server refuses.
export async function post(action, body) {
  for (let wait = 250; ; wait = Math.min(2 * wait, 2000)) {
    const { reply, error, passing } = await attempt(action, body);
    warn(passing ? `${error} Trying again: keep this page open.` : error);
    if (!passing) return reply;
    await pause(wait);
  }
}
