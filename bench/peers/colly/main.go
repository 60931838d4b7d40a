// `colly URL FOLLOW IN_FLIGHT OUTPUT`: the benchmark's job on Colly.
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/gocolly/colly/v2"
)

type item struct {
	URL      string   `json:"url"`
	Title    string   `json:"title"`
	Headings []string `json:"headings"`
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: colly URL FOLLOW IN_FLIGHT OUTPUT")
	}
	start, err := url.Parse(os.Args[1])
	check(err)
	inFlight, err := strconv.Atoi(os.Args[3])
	check(err)
	file, err := os.Create(os.Args[4])
	check(err)
	output := bufio.NewWriter(file)
	items := json.NewEncoder(output)
	var writing sync.Mutex

	// Parsing makes much garbage, so this trades memory for speed.
	debug.SetGCPercent(400)
	collector := colly.NewCollector(colly.Async(), colly.AllowURLRevisit())
	collector.DisableCookies()
	// Go keeps only two idle connections to a host by default.
	collector.WithTransport(&http.Transport{MaxIdleConnsPerHost: inFlight})
	check(collector.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: inFlight}))

	// Colly asks "visited?" and marks a URL in two steps, so with its own set a page can be fetched twice.
	var visited sync.Map
	site := "http://" + start.Host + "/"
	title, headings := cascadia.MustCompile("title"), cascadia.MustCompile("h1, h2")
	follow := cascadia.MustCompile(os.Args[2])
	collector.OnHTML("html", func(page *colly.HTMLElement) {
		found := item{page.Request.URL.String(), text(0, page.DOM.FindMatcher(goquery.SingleMatcher(title))), []string{}}
		found.Headings = append(found.Headings, page.DOM.FindMatcher(headings).Map(text)...)
		writing.Lock()
		check(items.Encode(found))
		writing.Unlock()

		onPage := map[string]bool{}
		for _, link := range page.DOM.FindMatcher(follow).EachIter() {
			href, _, _ := strings.Cut(link.AttrOr("href", ""), "#")
			if onPage[href] {
				continue
			}
			onPage[href] = true
			if target := page.Request.AbsoluteURL(href); strings.HasPrefix(target, site) {
				if _, seen := visited.LoadOrStore(target, nil); !seen {
					check(collector.Visit(target))
				}
			}
		}
	})
	check(collector.Visit(start.String()))
	collector.Wait()
	check(output.Flush())
}

func text(_ int, element *goquery.Selection) string {
	isSpace := func(letter rune) bool { return strings.ContainsRune(" \t\n\f\r", letter) }
	return strings.Join(strings.FieldsFunc(element.Text(), isSpace), " ")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
