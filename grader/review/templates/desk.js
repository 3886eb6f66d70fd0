const $ = (selector) => document.querySelector(selector);
const form = $("#mark"), typing = "input:not([type=checkbox]), textarea, select";
const entries = () => JSON.stringify([...new FormData(form)].filter(([name]) => name !== "seen"));
// Saves go out one after another, since each has to name the version that the last one made.
let saving = Promise.resolve(true), sent = form && entries(), pause, isLeaving = false;

function save(again) {
  clearTimeout(pause);
  if (!form || (entries() === sent && !again)) return saving;
  sent = entries();
  const body = new URLSearchParams(new FormData(form));
  $("#saved").textContent = "Saving…";
  return saving = saving.then(async () => {
    body.set("seen", form.seen.value);
    const reply = await fetch("mark", { method: "POST", body, keepalive: true })
      .then((response) => response.json(), () => ({ error: "The desk is closed, so this was not saved." }))
      .catch(() => ({ error: "This could not be saved." }));
    $("#messages").replaceChildren();
    $("#saved").textContent = reply.error ? "Not saved" : "Saved";
    if (reply.error) {
      const note = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
      note.append(reply.error, " ", Object.assign(document.createElement("a"), { href: "", text: "Reload" }));
      $("#messages").append(note);
      return false;
    }
    form.seen.value = reply.seen;
    $("#given").value = reply.score;
    $("progress").value = $("#marked").textContent = reply.marked;
    $("#written-count").textContent = reply.unmarked || "";
    $("#undo").disabled = false;
    $("#changed")?.remove();
    return true;
  });
}

// Nobody leaves an answer before its mark is saved, or before they have seen why it is not.
async function leave(go) {
  isLeaving = true;
  isLeaving = await save() && go();
  saving = Promise.resolve(true);
}

if (form) {
  form.addEventListener("change", ({ target }) => {
    if (target.name === "item") form.score.value = "";
    save();
  });
  form.comment.addEventListener("input", () => { clearTimeout(pause); pause = setTimeout(save, 2000); });
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pagehide", () => save());
  document.addEventListener("click", (event) => {
    const target = event.target.closest("a[href]:not([download]), button");
    if (!target || event.ctrlKey || event.metaKey || target.closest("#messages")) return;
    if (target.dataset.score) form.score.value = target.dataset.score;
    if (target.dataset.score || target.id === "keep") return save(target.id === "keep");
    event.preventDefault();
    leave(() => target.href ? location.href = target.href : target.form.requestSubmit(target));
  });
}

addEventListener("pageshow", () => isLeaving = false);
document.addEventListener("keydown", (event) => {
  const { key, target } = event, hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  // A key that was meant for the next answer must not change this one.
  if (event.isComposing || isLeaving) return;
  if (key === "Escape") return target.blur();
  const isOnward = target === document.body || form?.contains(target) && !target.matches("button") && (hasModifier || !target.matches("textarea"));
  const isShortcut = !hasModifier && !target.matches(typing);
  const element = key === "Enter" ? isOnward && $("#next") : isShortcut && $(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  if (element.matches(typing)) return element.focus(), element.matches("input") && element.select();
  element.click();
  if (element.parentNode.open) $("[placeholder='A new item']").focus();
});

$("[data-submit]").addEventListener("change", ({ target }) => leave(() => target.form.submit()));
// A form returns to its page, which is then shown where it was. A refused one keeps what was typed.
const typed = "input:not([type]), textarea, select";
const place = JSON.parse(sessionStorage.place ?? "{}");
if (place.page === location.href) {
  for (const id of place.open) document.getElementById(id)?.setAttribute("open", "");
  const refused = $("#messages [role=alert]") && document.forms[place.form];
  if (refused && refused.elements.id?.value === place.id) refused.querySelectorAll(typed).forEach((box, at) => box.value = place.typed[at]);
  scrollTo(0, place.top);
}
delete sessionStorage.place;
document.addEventListener("submit", ({ target }) => sessionStorage.place = JSON.stringify({
  page: location.href, top: scrollY, open: [...document.querySelectorAll("details[id][open]")].map((each) => each.id),
  form: [...document.forms].indexOf(target), id: target.elements.id?.value,
  typed: [...target.querySelectorAll(typed)].map((box) => box.value),
}));
