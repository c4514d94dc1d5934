for (const control of document.querySelectorAll(".control")) {
  const { sliders, cells, sentences } = JSON.parse(control.querySelector("script").textContent);
  const inputs = [...control.querySelectorAll("input")];
  const [form, marker, output] = ["form", ".marker", "output"].map((s) => control.querySelector(s));

  function show() {
    let cell = 0;
    inputs.forEach((input, at) => {
      const { texts } = sliders[at];
      cell = cell * texts.length + input.valueAsNumber;
      input.previousElementSibling.textContent = texts[input.value];
      input.setAttribute("aria-valuetext", texts[input.value]);
    });
    const [left, top, sentence] = cells[cell];
    Object.assign(marker.style, { left: `${left}%`, top: `${top}%` });
    [output.textContent, output.className] = sentences[sentence];
  }

  form.addEventListener("input", show);
  form.addEventListener("reset", () => setTimeout(show)); // the event comes before the new values
  form.addEventListener("submit", (event) => event.preventDefault());
  show();
}
