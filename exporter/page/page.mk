# The assembler joins the page's files (see page.c), so the compiler does not list them.

$(BUILD)/obj/exporter/page/page.o: $(wildcard $(addprefix exporter/page/,*.html *.css *.js */*.js))
