//! .NET, whose command line writes under the home at each start. NuGet reads the user's packages behind its own.

use crate::checkouts::readiness::ecosystem::Ecosystem;
use crate::checkouts::readiness::site::{Site, Variable, in_the_home, path_in};

pub const DOTNET: Ecosystem = Ecosystem { variables, ..Ecosystem::PLAIN };

fn variables(site: &Site) -> Vec<Variable> {
    if !site.has_a_file_ending_in(&[".sln", ".slnx", ".csproj", ".fsproj", ".vbproj"]) {
        return Vec::new();
    }
    let mut set = vec![
        site.in_the_cache("DOTNET_CLI_HOME", "dotnet"),
        site.in_the_cache("NUGET_PACKAGES", "nuget"),
        site.in_the_cache("NUGET_HTTP_CACHE_PATH", "nuget-http"),
        // In a new home, each run would be taken for the first.
        Variable::Set("DOTNET_NOLOGO", "true".into()),
        Variable::Set("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false".into()),
        Variable::Set("DOTNET_ADD_GLOBAL_TOOLS_TO_PATH", "false".into()),
        Variable::Set("MSBUILDDISABLENODEREUSE", "1".into()),
    ];
    if let Some(settings) = in_the_home(site.users, ".nuget/NuGet") {
        site.lend_from(&settings, "dotnet/.nuget/NuGet", |name| name.eq_ignore_ascii_case("NuGet.Config"));
    }
    let packages =
        path_in(site.users, "NUGET_PACKAGES").or_else(|| in_the_home(site.users, ".nuget/packages"));
    if let Some(packages) = packages.filter(|folder| folder.is_dir()) {
        set.push(Variable::path("NUGET_FALLBACK_PACKAGES", &packages));
    }
    set
}
