// The address after "#" is the path of the subsystem on show, so the browser's Back button closes it again.
const levels = [...document.querySelectorAll(".level")];
const address = (path) => "#/" + encodeURI(path);

function show() {
  const current = levels.find((level) => address(level.dataset.level) === location.hash) ?? levels[0];
  for (const level of levels) level.hidden = level !== current;
  const names = current.dataset.level.split("/").filter(Boolean);
  const links = ["Top level", ...names].map((name, depth) =>
    Object.assign(document.createElement("a"), { textContent: name, href: address(names.slice(0, depth).join("/")) }),
  );
  document.querySelector("nav").replaceChildren(...(levels.length > 1 ? links : []));
}

for (const block of document.querySelectorAll(".lw-subsystem")) {
  const open = () => {
    location.hash = address(block.dataset.path);
    show();
  };
  block.setAttribute("tabindex", "0");
  block.setAttribute("role", "link");
  block.addEventListener("click", open);
  block.addEventListener("keydown", (event) => event.key === "Enter" && open());
}
addEventListener("hashchange", show);
show();
