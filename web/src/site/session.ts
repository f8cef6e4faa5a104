/** Signing in and out. The token goes into a cookie that no script can read. */
import { button, el, fill, type Child } from "../ui/dom";
import { apiAddress, reason, send } from "./api";
import type { Session } from "./page";

export function signInView(onChange: () => void): HTMLElement {
  const token = Object.assign(el("input", ""), {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  const complaint = el("p", "complaint");
  const form = el(
    "form",
    "card sign-in",
    el("h2", "", "Sign in"),
    el("p", "muted", "Those who run this cluster can give you a token."),
    el("label", "", el("span", "", "Token"), token),
    el("button", "primary", "Sign in"),
    complaint,
  );
  complaint.setAttribute("role", "alert");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(apiAddress("session"), { method: "POST", body: token.value.trim() }).then(
      onChange,
      (failure: unknown) => fill(complaint, reason(failure)),
    );
  });
  requestAnimationFrame(() => token.focus());
  return form;
}

export function identityView(session: Session, onChange: () => void): Child {
  const name = session.role === "operator" ? `${session.user ?? ""} operator` : session.user;
  const note = el("span", "muted", name, session.role === "user" && ", own jobs only");
  const signOut = () =>
    void send(apiAddress("session"), { method: "DELETE" }).then(onChange, (failure: unknown) =>
      fill(note, `Still signed in. ${reason(failure)}`),
    );
  return (
    session.role &&
    el("p", "who", note, session.can_sign_out && button("link", signOut, "Sign out"))
  );
}
