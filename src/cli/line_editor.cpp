#include "cli/line_editor.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <string_view>
#include <utility>

#include "base/encoding.h"
#include "base/text.h"
#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "cli/output.h"

namespace tarn::cli {
namespace {

// The editor draws on standard error, so that `tarn sql > file` keeps only rows.
EditLine* open_editor() {
  // In the C locale of a bare container, libedit would drop every letter outside ASCII.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("tarn", stdin, stderr, stderr);
}

bool more_input_waits() {
  pollfd readable{STDIN_FILENO, POLLIN, 0};
  return poll(&readable, 1, 0) > 0;
}

int character_count(std::string_view text) { return static_cast<int>(std::ranges::count_if(text, starts_character)); }

}  // namespace

LineEditor::LineEditor(Completer completer) : editor_(open_editor(), &el_end), completer_(std::move(completer)) {
  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_PROMPT, &on_prompt);
  el_set(editor, EL_HIST, &history, history_.entries());
  el_set(editor, EL_ADDFN, "tarn-complete", "Complete a keyword or name", &on_tab);
  el_set(editor, EL_BIND, "^I", "tarn-complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_set(editor, EL_BIND, "\\e[1;5C", "em-next-word", nullptr);
  el_set(editor, EL_BIND, "\\e[1;5D", "ed-prev-word", nullptr);
  el_source(editor, nullptr);  // ~/.editrc
}

LineEditor::Input LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  const Interrupt interrupt;
  // Keys typed the moment that the prompt appears must find the terminal ready.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  int length = 0;
  const char* text = el_gets(editor_.get(), &length);
  if (text == nullptr || length <= 0) {
    print_aside("\n");
    return {Interrupt::requested() ? Event::Interrupted : Event::End};
  }
  std::string line = text;
  if (line.ends_with('\n')) line.pop_back();
  return {Event::Line, std::move(line)};
}

LineEditor& LineEditor::of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

char* LineEditor::on_prompt(EditLine* editor) { return of(editor).prompt_.data(); }

unsigned char LineEditor::on_tab(EditLine* editor, int /*key*/) noexcept {
  try {
    return of(editor).complete_at_cursor();
  } catch (const std::exception&) {
    return CC_ERROR;  // An exception must not pass through libedit's C frames.
  }
}

unsigned char LineEditor::complete_at_cursor() {
  EditLine* editor = editor_.get();
  const LineInfo* info = el_line(editor);
  const std::string before(info->buffer, info->cursor);
  // A tab that indents, or that came in pasted text, is only a tab.
  if (trim(before).empty() || more_input_waits()) {
    el_insertstr(editor, "\t");
    return CC_REFRESH;
  }
  const Completion completion = completer_(before);
  if (completion.replacement != completion.typed) {
    el_deletestr(editor, character_count(completion.typed));
    el_insertstr(editor, completion.replacement.c_str());
    return CC_REFRESH;
  }
  if (completion.candidates.size() < 2) return CC_REFRESH_BEEP;
  print_aside("\n" + display_lines(join(completion.candidates, "  ")));
  return CC_REDISPLAY;
}

}  // namespace tarn::cli
